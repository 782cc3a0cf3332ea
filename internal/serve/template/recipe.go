package template

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/serve/service"
)

// A Recipe says how to build a template.
type Recipe struct {
	// Image is a registry's reference, which User and Password may be needed for. Without one, the base is Template.
	Image, User, Password string
	Template              string
	Steps                 []Step
	// Start is left running once Check has succeeded.
	Start, Check string
	// Force uses no cached step.
	Force bool

	// interpreter is the version of the server's own template, if this is its recipe.
	interpreter string
}

// A Step is an instruction of a Dockerfile, in parts:
//
//	RUN      COMMAND [USER]
//	COPY     SOURCE TARGET [OWNER [MODE]]
//	ENV      NAME VALUE...
//	USER     NAME
//	WORKDIR  PATH
type Step struct {
	Type string   `json:"type"`
	Args []string `json:"args"`
	// Files is the hash of what COPY reads.
	Files string `json:"filesHash"`
	// Force runs it, and those after it, even if they are cached.
	Force bool `json:"force"`
}

const (
	maxSteps = 500
	// maxText leaves room for the script around it in one argument of a program.
	maxText = 100 << 10
)

func checkText(texts ...string) error {
	if slices.ContainsFunc(texts, func(text string) bool { return len(text) > maxText || strings.Contains(text, "\x00") }) {
		return fmt.Errorf("a command or a value must have no NUL, and at most %d KiB; copy a script, and run that", maxText>>10)
	}
	return nil
}

func (r Recipe) check() error {
	if len(r.Steps) > maxSteps {
		return service.Invalid.Errorf("a template may have %d steps", maxSteps)
	}
	if r.Image != "" && r.Template != "" {
		return service.Invalid.Errorf("give fromImage or fromTemplate, and not both")
	}
	if err := checkText(r.Start, r.Check); err != nil {
		return service.Invalid.Errorf("%v", err)
	}
	for i, step := range r.Steps {
		if err := step.check(); err != nil {
			return service.Invalid.Errorf("step %d: %v", i+1, err)
		}
	}
	return nil
}

func (s Step) check() error {
	n := len(s.Args)
	fits, known := map[string]bool{"RUN": n >= 1, "COPY": n >= 2, "ENV": n >= 2 && n%2 == 0, "USER": n >= 1, "WORKDIR": n == 1}[s.Type]
	switch {
	case !known:
		return fmt.Errorf("there is no instruction %.40q", s.Type)
	case !fits || s.Args[0] == "" && s.Type != "RUN":
		return fmt.Errorf("%s lacks an argument", s.Type)
	case s.Type == "COPY" && checkHash(s.Files) != nil:
		return checkHash(s.Files)
	case s.Type == "COPY" && !regexp.MustCompile(`^([0-7]{3,4})?$`).MatchString(s.arg(3)):
		return fmt.Errorf("%.40q is not a mode, such as 0755", s.arg(3))
	}
	for i := 0; s.Type == "ENV" && i < n; i += 2 {
		if s.Args[i] == "" || strings.Contains(s.Args[i], "=") {
			return fmt.Errorf("%.64q cannot name a variable", s.Args[i])
		}
	}
	return checkText(s.Args...)
}

func (s Step) arg(n int) string {
	if n < len(s.Args) {
		return s.Args[n]
	}
	return ""
}

// String leaves out the values of variables, which may be secrets.
func (s Step) String() string {
	words := []string{s.Type, s.arg(0)}
	if s.Type == "COPY" {
		words = append(words, s.arg(1))
	}
	for i := 2; s.Type == "ENV" && i < len(s.Args); i += 2 {
		words = append(words, s.Args[i])
	}
	first, _, _ := strings.Cut(strings.Join(words, " "), "\n")
	return fmt.Sprintf("%.300s", first)
}

// worthCaching is false for the steps that take less time than a snapshot.
func (s Step) worthCaching() bool { return s.Type == "RUN" || s.Type == "COPY" }

// keyOf names what steps make of a parent, which is a cached step's ID or what tells one base from another.
func keyOf(parent string, steps []Step) string {
	sum := sha256.New()
	out := json.NewEncoder(sum)
	_ = out.Encode(parent)
	for _, step := range steps {
		step.Force = false
		_ = out.Encode(step)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
