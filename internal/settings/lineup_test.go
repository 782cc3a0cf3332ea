package settings

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestLineup(t *testing.T) {
	for args, want := range map[string]string{
		"--review":                                "review=true",
		"--model=x --model=y":                     "model=x; model=y",
		"--model=x --agent=a --agent=b":           "agent=a model=x; agent=b model=x",
		"--agent=a --agent=b --model=x":           "agent=a model=x; agent=b model=x",
		"--agent=a --model=x --model=y":           "agent=a model=x; agent=a model=y",
		"--agent=a --model=x --agent=b":           "agent=a model=x; agent=b",
		"--model=x --agent=a --model=y --agent=b": "agent=a model=x; agent=a model=y; agent=b model=x; agent=b model=y",
	} {
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags := Bind(set)
		if err := set.Parse(strings.Fields(args)); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, each := range flags.Lineup() {
			got = append(got, strings.ReplaceAll(strings.Join(each.Args(), " "), "--", ""))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s: got %q; want %s", args, got, want)
		}
	}
}
