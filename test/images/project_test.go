//go:build linux && slow

package images

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/layers"
)

func TestSetupRunsOnce(t *testing.T) {
	b, store := newBox(t)
	b.Write(".env", "hidden")
	b.Write("tool.in", "tool")
	b.Env = append(b.Env, "TOKEN=real-token")
	const settings = "image = 'small'\nguest-only = ['cache']\nsecret = ['TOKEN@api.test']\nsetup = ['echo ran >>runs', '%s']\n"
	b.Write("jetable.toml", fmt.Sprintf(settings, "echo it broke; exit 4"))
	fails(t, b.Run("run", "--", "true"), 125, "jetable trust")
	b.Must("trust")
	fails(t, b.Run("run", "--", "true"), 125, "status 4", "it broke", "jetable receipt")
	b.Must("undo")

	b.Write("jetable.toml", fmt.Sprintf(settings, `cat tool.in .env >/etc/tool || :; echo "$TOKEN" >~/mine; mkdir cache; echo a >cache/x`))
	b.Must("trust")
	const look = "cat /etc/tool; echo ! >>~/mine; cat ~/mine; echo b >>cache/x; cat cache/x"
	expect(t, b.Must("run", "--", "sh", "-c", look), "tool\n!\na\nb")
	if again := b.Run("run", "--", "sh", "-c", look); again.Stdout != "tool\n!\na\nb\nb\n" || strings.Contains(again.Stderr, "once") {
		t.Error("the second start made something again:", again)
	}
	expect(t, b.Host("cat runs; ls"), "ran\njetable.toml\nruns\ntool.in")

	count := func() string { derived, err := store.Unnamed(); return fmt.Sprint(len(derived), err) }
	b.Must("gc")
	b.Must("gc", "--all", "--dry-run")
	expect(t, count(), "1 <nil>")
	b.Must("image", "rm", "--project")
	expect(t, count(), "0 <nil>")
	expect(t, b.Must("run", "--", "cat", "cache/x"), "a")
}

func TestADevContainer(t *testing.T) {
	b := box.New(t)
	b.OwnStore()
	registry := layers.StartRegistry(t)
	registry.Login(b.Home)
	registry.Push("base:2", busybox(t, []string{"FROM_BASE=base"}))
	b.Env = append(b.Env, "OF_THE_HOST=host")
	b.Write("tools/bin/greet", "#!/bin/sh\necho \"hello $1\"")
	b.Write("a b.txt", "copied\n")
	dockerfile := `ARG TAG=1
FROM ` + registry.Address + `/base:${TAG} AS first
ARG NAME=nobody
ENV PATH="/opt/bin:$PATH" \
    # a comment
    BUILT="$FROM_BASE+$NAME"
RUN echo dev:x:1000:1000::/:/bin/sh >>/etc/passwd && ! touch ` + b.Project + `/written
FROM first AS maker
RUN mkdir /out && echo made >/out/file && ln -s /out/file /out/link
FROM first AS dev
COPY --from=maker /out/* /copied/
COPY --from=` + registry.Push("tool:1", layers.Image(runtime.GOARCH, nil, layers.Tar(layers.File("tool", "tool\n")))) + ` /tool /copied/
RUN --mount=type=bind,source=tools/bin/greet,target=/g --mount=from=maker,source=/out,target=/o tail -qn1 /g /o/file >/copied/zmounted
RUN test ! -e /g -a ! -e /o
COPY --chmod=755 tools /opt
USER 1000
WORKDIR /srv
COPY --chown=dev ["*.txt", "."]
RUN <<EOF
greet "$(id -un)" >>"a b.txt"
EOF
FROM first AS unused
RUN false
`
	b.Write(".devcontainer/Dockerfile", dockerfile)
	b.Write(".devcontainer/devcontainer.json", `{
	// Comments, and commas at the end, are allowed.
	"build": {"dockerfile": "Dockerfile", "context": "..", "target": "dev", "args": {"TAG": "2", "NAME": "me"}},
	"containerEnv": {"LOCAL": "${localEnv:OF_THE_HOST}"},
	"remoteEnv": {"PATH": "${containerEnv:PATH}:/more"},
	"forwardPorts": [8123],
	"postCreateCommand": "greet \"again$LOCAL\" | tee /created >>created",
	"features": {}, "runArgs": ["--gpus=all"], "initializeCommand": "touch /tmp/in-the-guest",
}`)
	fails(t, b.Run("run", "--", "true"), 125, "devcontainer.json widens", "OF_THE_HOST", "8123")
	b.Must("trust")
	s := b.Start()
	got := b.Must("exec", s.Name, "--", "sh", "-ec", `echo $BUILT $LOCAL ${PATH%%:*} ${PATH##*:}; cat /srv/* /created /copied/* /tmp/in-the-guest; httpd -p 8123 -h /srv </dev/null >/dev/null 2>&1`)
	expect(t, got, "base+me host /opt/bin /more\ncopied\nhello dev\nhello again\nmade\nmade\ntool\necho \"hello $1\"made")
	expect(t, b.Host("ls"), "a b.txt\ncreated\ntools")
	response, err := http.Get("http://127.0.0.1:8123/a%20b.txt")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	served, _ := io.ReadAll(response.Body)
	expect(t, string(served), "copied\nhello dev\n")
	fails(t, s.Stop(), 0, "left out of devcontainer.json: runArgs")

	b.Write(".devcontainer/Dockerfile", dockerfile+"RUN true\n")
	fails(t, b.Run("run", "--", "true"), 125, "not trusted")
	fails(t, b.Run("run", "--image", "other", "--", "true"), 125, "no such image: other")
}
