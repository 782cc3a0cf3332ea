package agent

import (
	"path/filepath"
	"slices"
	"strings"
)

// Deny adds the user's and the project's deny rules to the request's path rules, and reports on them.
// They only tighten, so a project's need no trust.
func (d *Definition) Deny(r *Request) (report []Item, err error) {
	c, s := newCopier(d, *r), &r.Settings
	for _, name := range d.Denials {
		places := [][2]string{{c.hostPath(name), filepath.Dir(c.hostPath(name))}}
		for _, dir := range []string{s.Project, filepath.Join(s.Project, s.Subfolder)} {
			if place := [2]string{filepath.Join(dir, name), dir}; !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
		for _, place := range places {
			taken, err := s.AddDenials(place[0], place[1])
			if err != nil {
				return nil, err
			} else if len(taken) > 0 {
				c.came("the deny rules in "+c.tilde(place[0]), "as path rules: "+strings.Join(taken, ", "))
			}
		}
	}
	return c.Report, nil
}
