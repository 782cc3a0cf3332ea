package template

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/settings/dockerfile"
	"github.com/jetable/jetable/internal/wire"
)

func (w *work) step(ctx context.Context, s Step) error {
	if s.Type == "RUN" {
		return w.run(ctx, "the command", sandbox.Command{Exec: w.shell(s.Args[0], s.arg(1))})
	}
	args, err := w.expand(ctx, s.Args...)
	if err != nil {
		return err
	}
	switch s.Type {
	case "ENV":
		return w.setEnv(ctx, args)
	case "USER":
		return w.setUser(ctx, args[0])
	case "WORKDIR":
		dir, err := w.target(ctx, args[0])
		if err != nil {
			return err
		}
		w.built.Dir = path.Clean(dir)
		return w.run(ctx, "making the folder", script(dockerfile.Workdir(w.user(), w.built.Dir)))
	}
	s.Args = slices.Concat(s.Args[:1], args[1:]) // the client has found the source as it is
	return w.copy(ctx, s)
}

// target resolves a path from the working folder, which until one is set is the user's home.
func (w *work) target(ctx context.Context, name string) (string, error) {
	if len(name) > 4096 {
		return "", service.Invalid.Errorf("the path is over 4096 bytes")
	}
	if path.IsAbs(name) || w.built.Dir != "" {
		return dockerfile.Target(w.built.Dir, name), nil
	}
	home, err := w.expand(ctx, "$HOME")
	if err != nil {
		return "", err
	}
	return dockerfile.Target(path.Join("/", fmt.Sprintf("%.4096s", home[0])), name), nil
}

func (w *work) setEnv(ctx context.Context, pairs []string) error {
	before := w.env["PATH"]
	for i := 0; i < len(pairs); i += 2 {
		w.env[pairs[i]] = pairs[i+1]
	}
	if err := service.CheckEnv(w.env); err != nil || w.env["PATH"] == before {
		return err
	}
	return w.profile(ctx, "path", "export PATH="+printable.Word(w.env["PATH"]))
}

// profile writes a file that login shells read. Debian's profile sets its own PATH, so only this gets another to a command.
func (w *work) profile(ctx context.Context, name, text string) error {
	return w.run(ctx, "setting variables", script(`mkdir -p /etc/profile.d; printf '%s\n' "$2" >"/etc/profile.d/jetable-$1.sh"`, name, text))
}

// findUser prints the name of an account, given that or its number, and makes one that is missing. An image may have no useradd.
const findUser = `last=1000
while IFS=: read -r name _ id _; do
	if [ "$name" = "$1" ] || [ "$id" = "$1" ]; then printf '%s\000' "$name"; exit; fi
	if [ "$id" -gt $last ] && [ "$id" -lt 60000 ]; then last=$id; fi
done </etc/passwd
while IFS=: read -r _ _ id _; do
	if [ "$id" -gt $last ] && [ "$id" -lt 60000 ]; then last=$id; fi
done </etc/group
case $1 in
*[!0-9]*) name=$1 id=$((last + 1)) ;;
*) name=user$1 id=$1 ;;
esac
shell=/bin/bash; [ -x $shell ] || shell=/bin/sh
echo "$name:x:$id:$id::/home/$name:$shell" >>/etc/passwd
echo "$name:*:20000:0:99999:7:::" >>/etc/shadow
grep -q "^$name:" /etc/group || echo "$name:x:$id:" >>/etc/group
mkdir -p "/home/$name"
[ ! -d /etc/skel ] || cp -R /etc/skel/. "/home/$name"
chown -R "$id:$id" "/home/$name"
printf '%s\000' "$name"`

func (w *work) setUser(ctx context.Context, text string) error {
	valid := regexp.MustCompile(`^\w[\w.-]{0,63}$`)
	name, _, _ := strings.Cut(text, ":")
	if !valid.MatchString(name) {
		return service.Invalid.Errorf("%.64q cannot name a user", name)
	}
	found, err := w.ask(ctx, "making the user", script(findUser, name), 1)
	if err != nil {
		return err
	}
	if w.built.User = found[0]; !valid.MatchString(found[0]) {
		return service.Invalid.Errorf("%.64q cannot name a user", found[0])
	}
	return nil
}

// copy unpacks an upload, whose names start at the client's folder, and copies from it as a dev container's COPY does.
func (w *work) copy(ctx context.Context, s Step) error {
	target, err := w.target(ctx, s.Args[1])
	if err != nil {
		return err
	}
	f, err := os.Open(w.shelfOf(w.tenant.Name).file(s.Files))
	if err != nil {
		return err
	}
	defer w.hold(w.tenant.Name, f)()
	files, err := archive(f)
	if err != nil {
		return service.Invalid.Errorf("the upload is no archive: %v", err)
	}
	if err := w.unpack(ctx, wire.RoleUnpack, wire.InputDir, files); err != nil {
		return err
	}
	// Only what matched a pattern was sent, so that stands for the folder above its first wildcard.
	source := path.Clean("/" + s.Args[0])
	if at := strings.IndexAny(source, "*?[{"); at >= 0 {
		source = path.Dir(source[:at] + "x")
	}
	return w.run(ctx, "copying", script(dockerfile.Copy(cmp.Or(s.arg(2), w.user()), s.arg(3), wire.InputDir+source, target)+"rm -rf "+wire.InputDir))
}
