//go:build linux

package lifecycle

import (
	"path/filepath"
	"testing"
)

func TestCopyAndSSH(t *testing.T) {
	u := newUser(t)
	u.Must("run", "-d", "--name", "dev", "--", "sleep", "600")
	away := t.TempDir()
	u.Host("cd " + away + `; mkdir -p tree/sub; head -c 3000000 /dev/urandom >tree/sub/'a b'; echo x >tree/-x; chmod 755 tree/-x; ln -s sub tree/link`)
	same := func(u user, copied string) {
		u.t.Helper()
		u.Host("cd " + away + "; diff -r --no-dereference tree " + copied + "; test -x " + copied + "/-x")
	}

	u.run("cp", func(u user) {
		u.Must("cp", away+"/tree", "dev:/tmp")
		u.Must("cp", away+"/tree/-x", "dev:~/renamed")
		u.want("in the guest", u.sh("dev", "mkfifo /tmp/tree/pipe; stat -c %U:%a ~/renamed"), "agent:755")
		u.expect(0, "tree/pipe", "cp", "dev:/tmp/tree", away+"/back")
		same(u, "back")

		u.expect(125, "No such file", "cp", "dev:/tmp/absent", away)
		u.expect(125, "no such file", "cp", away+"/absent", "dev:/tmp")
		u.expect(125, "--root", "cp", away+"/tree/-x", "dev:/etc/")
		u.Must("cp", "--root", away+"/tree/-x", "dev:/etc/")
		u.expect(125, "NAME:PATH", "cp", "here", "there")
		u.want("what is there", u.Host("ls -A "+away), "back\ntree")
	})

	config := filepath.Join(u.Home, "ssh_config")
	u.Write(config, u.Must("ssh", "--config"))
	u.run("ssh", func(u user) {
		r := u.Run("ssh", "dev", "-F", "/dev/null", "echo $USER $PWD; echo bad >&2; exit 7")
		u.want("a command", r.String(), "status 7\nstdout: agent "+u.Project+"\n\nstderr: bad\n")
		u.want("as root, with input", u.Host("echo in | ssh -F "+config+" root@dev.jetable 'cat; whoami'"), "in\nroot")
		u.expect(125, "no sandbox is named", "ssh", "absent")

		terminal := u.Terminal(u.HostCommand("ssh", "-F", config, "dev.jetable"))
		terminal.Type("echo $(stty size) $PWD\n")
		terminal.Expect("40 120 " + u.Project)
		terminal.Type(`python3 -c 'import socket; s = socket.create_server(("", 8123)); print("listen" + "ing"); s.accept()[0].sendall(b"served")'` + "\n")
		terminal.Expect("listening")
		u.want("a forwarded port", u.Host("ssh -F "+config+" -W localhost:8123 dev.jetable"), "served")
		u.Host("! ssh -F " + config + " -W elsewhere.test:80 dev.jetable")
		u.Host("! ssh -F " + config + " -o ExitOnForwardFailure=yes -R 8124:localhost:8124 dev.jetable true")
	})
	u.run("scp and rsync", func(u user) {
		u.Host("cd " + away + "; rsync -a -e 'ssh -F " + config + "' tree/ dev.jetable:synced/; rsync -a -e 'ssh -F " + config + "' dev.jetable:synced/ again/")
		same(u, "again")
		u.Host("cd " + away + "; scp -F " + config + " 'dev.jetable:synced/sub/a b' got; cmp got 'tree/sub/a b'")
	})
}
