//go:build linux && slow

package images

import (
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/layers"
)

func configured(t *testing.T, config v1.Config, entries ...layers.Entry) v1.Image {
	t.Helper()
	image, err := mutate.Config(busybox(t, nil, layers.Tar(entries...)), config)
	if err != nil {
		t.Fatal(err)
	}
	return image
}

func feature(t *testing.T, manifest, install string) v1.Image {
	t.Helper()
	archive := layers.Tar(layers.File("./devcontainer-feature.json", manifest), layers.File("./install.sh", "#!/bin/sh\n"+install))
	artifact, err := mutate.AppendLayers(empty.Image, static.NewLayer(archive, "application/vnd.devcontainers.layer.v1+tar"))
	if err != nil {
		t.Fatal(err)
	}
	return mutate.ConfigMediaType(artifact, "application/vnd.devcontainers")
}

func TestFeaturesServicesAndTheImagesOwnUser(t *testing.T) {
	b := box.New(t)
	b.OwnStore()
	registry := layers.StartRegistry(t)
	registry.Login(b.Home)
	base := registry.Push("base:1", configured(t,
		v1.Config{Labels: map[string]string{"devcontainer.metadata": `[{"remoteUser": "dev", "containerEnv": {"LABEL": "label"}}]`}},
		layers.File("etc/passwd", "root:x:0:0::/root:/bin/sh\ndev:x:4321:4321::/home/dev:/bin/sh\n"), layers.File("etc/group", "root:x:0:\ntools:x:900:dev\n"),
		layers.File("home/dev/.profile", "profile\n")))
	db := registry.Push("db:1", configured(t,
		v1.Config{User: "70", WorkingDir: "/srv", Entrypoint: []string{"/bin/sh", "-ec"}, Cmd: []string{`echo "$WORD $(id -u) $(cat seed)" >/data/page; exec /sbin/httpd -f -p 5432 -h /data`}},
		layers.Symlink("sbin/httpd", "/bin/busybox"), func() layers.Entry { e := layers.Dir("data"); e.Uid = 70; return e }()))
	needed := registry.Push("needed:1", feature(t, `{"containerEnv": {"PATH": "/opt/f:${PATH}"}}`, "echo needed >>/order"))
	wanted := registry.Push("wanted:1", feature(t,
		`{"dependsOn": {"`+needed+`": {}}, "options": {"my-word": {"default": "a"}, "on": {"default": true}}, "entrypoint": "id -u >/run/entered"}`,
		`echo "$MY_WORD $ON $_REMOTE_USER ${PATH%%:*}" >>/order`))
	b.Write(".devcontainer/full/own/devcontainer-feature.json", `{"installsAfter": ["`+strings.TrimSuffix(wanted, ":1")+`"]}`)
	b.Write(".devcontainer/full/own/install.sh", "#!/bin/sh\necho own >>/order")
	b.Write(".devcontainer/full/seed", "seed")
	b.Write(".devcontainer/full/.env", "WORD=word\n")
	b.Write(".devcontainer/full/compose.yml", `services:
  app: {image: "`+base+`", volumes: ["../..:/work"], command: sleep infinity}
  db:
    image: `+db+`
    env_file: .env
    volumes: ["./seed:/srv/seed", "data:/data"]
    healthcheck: {test: "wget -qO- http://localhost:5432/page"}`)
	b.Write(".devcontainer/full/devcontainer.json", `{"dockerComposeFile": "compose.yml", "service": "app", "workspaceFolder": "/work",
		"features": {"./own": {}, "`+wanted+`": {"my-word": "b"}},
		"mounts": ["source=${localEnv:HOME}/.kube,target=/kube,type=bind"],
		"postCreateCommand": "echo $(id -un) $(wget -qO- http://db:5432/page) >>/work/created",
		"postStartCommand": "echo started >>~/starts"}`)
	b.Write(".devcontainer/other/devcontainer.json", "{}")
	b.Write("jetable.toml", "devcontainer = 'full'")
	fails(t, b.Run("run", "--", "true"), 125, "service db", "full/.env", wanted, "echo started")
	b.Must("trust")

	const look = "cat /order /run/entered /work/created /home/dev/.profile ~/starts; echo $LABEL $(id -un) $(id -G | grep -o 900); touch /kube/x ~/.kube/y; ls /kube; wget -qO- http://db:5432/page"
	const want = "needed\nb true dev /opt/f\nown\n0\ndev word 70 seed\nprofile\nstarted\nlabel dev 900\nx\ny\nword 70 seed\n"
	first := b.Run("run", "--", "sh", "-ec", look)
	fails(t, first, 0, "the host's ~/.kube")
	expect(t, first.Stdout, want)
	expect(t, b.Host("ls -A ~/.kube 2>/dev/null || :"), "")

	registry.Stop()
	if again := b.Run("run", "--", "sh", "-ec", look); again.Stdout != want || strings.Contains(again.Stderr, "once") || strings.Contains(again.Stderr, "dev container:") {
		t.Error("the second start:", again)
	}
}
