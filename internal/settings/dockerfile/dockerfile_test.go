package dockerfile

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestVariablesAndQuotes(t *testing.T) {
	b := Build{Args: map[string]string{"GIVEN": "given", "UNDECLARED": "x"}, Text: strings.ReplaceAll(`# syntax=docker/dockerfile:1
arg BASE=base:${TARGETARCH}
FROM --platform=$BUILDPLATFORM $BASE
ARG GIVEN=default OTHER="two words" BASE
ENV A=$GIVEN B="$OTHER!" C='$GIVEN' D=a\ b\$ \

    E=${UNDECLARED:-${GIVEN}s} F=${GIVEN:+set} PATH=/x:$PATH
ENV OLD old style $A $BASE
`, "\n", "\r\n")}
	if base, err := b.Base("arm64"); base != "base:arm64" {
		t.Error(base, err)
	}
	plan, err := b.Plan("arm64", []string{"PATH=/bin"})
	env := plan.Env
	want := []string{"A=given", "B=two words!", "C=$GIVEN", "D=a b$", "E=givens", "F=set", "OLD=old style given base:arm64", "PATH=/x:/bin"}
	if !slices.Equal(env, want) {
		t.Errorf("%q, %v", env, err)
	}
}

func TestRunKeepsItsText(t *testing.T) {
	plan, err := Build{Text: `FROM base
ARG WORD="it's"
RUN --mount=type=cache,target=/c echo "$WORD" $((1<<2)) \
  # a comment
  && pwd
RUN ["echo", "$WORD"]
RUN cat <<-'END' | tr a b
	$a
	END
SHELL ["bash", "-c"]
RUN cat <<<word
`}.Plan("amd64", nil)
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command("sh", "-ec", plan.Script)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if want := "line 3: RUN\nit's 4\n/\nline 6: RUN\n$WORD\nline 7: RUN\n$b\nline 11: RUN\nword\n"; string(output) != want {
		t.Errorf("%s%v", output, err)
	}
}

func TestCopyingFromStagesAndImages(t *testing.T) {
	b := Build{Text: "FROM one:1 AS a\nCOPY --from=tool:2 /x /\nFROM unused\nFROM two:1 AS b\nCOPY --from=A /y /\nCOPY --from=0 /z /\nCOPY --from=b /z /"}
	// A stage cannot copy from itself, so that is an image's name.
	if images, err := b.Images("amd64"); !slices.Equal(images, []string{"two:1", "b", "one:1", "tool:2"}) {
		t.Error(images, err)
	}
}

func TestWhatCannotBeDoneIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "no FROM",
		"RUN x":                                  "before any FROM",
		"FROM a\n\nCOPY --parents /x /y":         "line 3 of the Dockerfile: COPY --parents is not supported",
		"FROM a\nADD https://host.test/x /x":     "use RUN",
		"FROM a\nADD x.tar.gz /x":                "use RUN",
		"FROM a\nRUN --mount=type=secret,id=x y": "type=secret",
		"FROM a\nRUN <<END\nx":                   "nothing ends",
		"FROM a\nENV A=${B%x}":                   "not supported",
		"FROM a\nENV A=\"x":                      "not closed",
		"FROM a\nRNU x":                          "no instruction RNU",
		"FROM a\nENV A=x\n" + strings.Repeat("ENV A=$A$A\n", 60): "too long",
	} {
		if _, err := (Build{Text: text}).Plan("amd64", nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

// An agent can write a Dockerfile, and it is read before it is trusted.
func FuzzScript(f *testing.F) {
	f.Add("ARG A=b\nFROM $A AS c\nENV X=\"${A:-y}\" \\\n Y=z\nFROM c\nCOPY --chown=a *.x y/\nWORKDIR w\nRUN <<E\nit's\nE\n")
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := Build{Text: text, Context: "/context"}.Plan("amd64", nil)
		script := plan.Script
		if err != nil || strings.Contains(script, "\x00") {
			return
		}
		if output, err := exec.Command("sh", "-n", "-c", script).CombinedOutput(); err != nil {
			t.Errorf("%s\n%s", output, script)
		}
	})
}
