package pathrule

import "slices"

// HeldNames returns the names and paths that are held wherever they stand, for a wall that has to know them beforehand.
func HeldNames() []string {
	names := append(slices.Clone(heldNames), ".git/hooks", ".git/config", ".git/config.worktree", ".git/commondir")
	for _, pair := range heldPairs {
		names = append(names, pair[0]+"/"+pair[1])
	}
	return names
}
