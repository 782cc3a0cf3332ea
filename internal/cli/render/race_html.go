package render

import (
	_ "embed"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/job"
)

var (
	//go:embed race.html
	raceTemplate string
	//go:embed race.css
	raceStyle string
)

type racePage struct {
	*job.Attempt
	Name     string
	Style    template.CSS
	Passed   int
	USD      float64
	Attempts []column
}

// A column is one attempt.
type column struct {
	job.Standing
	Contender, State, Cost string
	Took                   time.Duration
	Best                   bool
	Files                  fileList
}

// RaceHTML writes a race as one page, with its attempts side by side. It can neither run nor fetch anything.
func RaceHTML(w io.Writer, all []job.Standing) error {
	first, best := all[0].Record, job.Best(all)
	p := racePage{Attempt: first.Attempt, Name: filepath.Base(first.Project), Style: template.CSS(pageStyle + raceStyle)}
	for i, s := range all {
		c := column{Standing: s, Contender: contender(s), State: state(s), Cost: cost(s.Usage), Best: i == best, Files: fileList{most: maxFiles / len(all)}}
		c.Took = s.Record.Ended.Sub(s.Record.Started).Round(time.Second)
		lines := maxLines - maxLines/len(all) // each has its share
		for _, change := range s.Changed {
			c.Files.add(change, &lines)
		}
		shown := 0
		for j, f := range c.Files.Files {
			shown += f.Added + f.Removed
			c.Files.Files[j].Open = shown <= openLines || slices.Contains(s.Tests, f.Path)
		}
		if p.USD += s.Usage.USD; s.Passed {
			p.Passed++
		}
		p.Attempts = append(p.Attempts, c)
	}
	t, err := templates(nil)
	if err == nil {
		t, err = t.New("race").Parse(raceTemplate)
	}
	if err != nil {
		return err
	}
	return t.Execute(w, p)
}
