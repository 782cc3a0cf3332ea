package settings

import "slices"

// A Trait says what a setting needs, or where it belongs. Other packages ask
// for settings by their traits, and so keep no lists of them.
type Trait uint

// The traits of the keys.
const (
	// Served settings are all that a stranger's sandbox may have, and serve has their flags.
	Served Trait = 1 << iota
	// EditsImages settings are the flags of a sandbox that changes an image.
	EditsImages
	// ChoosesSetup settings decide which of the user's files and servers an agent gets.
	ChoosesSetup
	// StaysHere settings are of use only to the computer that the user is at, and are not sent to a server.
	StaysHere
	// StandsAlone settings have a sandbox meet others or outlast its work, which those of a race or a bisection must not.
	StandsAlone
	// PerStart settings are about one start, and a bisection, which makes many, has no use for them.
	PerStart

	// NeedsThisComputer settings name what a server cannot reach.
	NeedsThisComputer
	// NeedsMachine, NeedsLimits, NeedsImage and NeedsSupervisor are what some walls lack.
	NeedsMachine
	NeedsLimits
	NeedsImage
	NeedsSupervisor
	// NeedsGuestProgram settings do nothing for an imported disk.
	NeedsGuestProgram
)

func keysWith(trait Trait) (found []key) {
	for _, k := range keys() {
		if k.traits&trait != 0 {
			found = append(found, k)
		}
	}
	return found
}

func keysWithout(trait Trait) []key {
	return slices.DeleteFunc(keys(), func(k key) bool { return k.traits&trait != 0 })
}

// Drop turns off the settings with a trait.
func (s *Settings) Drop(trait Trait) { s.take(trait, Settings{}) }

// Asked names the settings with a trait that are not at their defaults.
func (s Settings) Asked(trait Trait) []string { return s.askedOf(keysWith(trait)) }

// AllAsked names every setting that is not at its default.
func (s Settings) AllAsked() []string { return s.askedOf(keys()) }

func (s Settings) askedOf(some []key) (names []string) {
	usual := Defaults()
	for _, k := range some {
		if k.differs(&s, &usual) {
			names = append(names, k.name)
		}
	}
	return names
}

// Only returns the settings with a trait. Every other field is zero.
func (s Settings) Only(trait Trait) (kept Settings) {
	kept.take(trait, s)
	return kept
}

func (s *Settings) take(trait Trait, from Settings) {
	for _, k := range keysWith(trait) {
		k.assign(s, &from)
	}
}
