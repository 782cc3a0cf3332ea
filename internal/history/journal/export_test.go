package journal

// Synced returns how many steps would survive a power cut.
func (j *Journal) Synced() int { return j.synced }
