//go:build linux && slow

package examples

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/model"
)

const install = "sudo apt-get update -qq && sudo apt-get install -qq -y --no-install-recommends "

// The first version forgets that a password may be changed.
const creation = `CREATE EXTENSION pgcrypto;
CREATE TABLE equipes (id serial PRIMARY KEY, nom text NOT NULL);
CREATE TABLE comptes (
  id serial PRIMARY KEY,
  identifiant text NOT NULL UNIQUE,
  mot_de_passe text NOT NULL,
  equipe_id integer NOT NULL REFERENCES equipes
);
CREATE FUNCTION hacher() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.mot_de_passe := crypt(NEW.mot_de_passe, gen_salt('bf'));
  RETURN NEW;
END $$;
CREATE TRIGGER hacher BEFORE INSERT ON comptes FOR EACH ROW EXECUTE FUNCTION hacher();
INSERT INTO equipes (nom) VALUES ('nord'), ('sud');
INSERT INTO comptes (identifiant, mot_de_passe, equipe_id) SELECT 'compte' || n, 'secret' || n, 1 + n % 2 FROM generate_series(1, 20) n;
`

func TestDatabase(t *testing.T) {
	b, m := example(t, "database")
	m.Play(
		model.Run(install+"postgresql"),
		model.Write(filepath.Join(b.Project, "creation.sql"), creation),
		model.Say("C'est fait."),
		model.Run(`sed -i 's/BEFORE INSERT/& OR UPDATE OF mot_de_passe/' creation.sql
			(echo 'CREATE DATABASE annuaire; \c annuaire'; cat creation.sql; echo 'SELECT count(*) AS comptes, min(left(mot_de_passe, 4)) FROM comptes;') |
			sudo -iu postgres psql -qA >rapport.md`),
		model.Say("C'est corrigé."),
	)
	result := b.Run("job")
	box.Holds(t, result.Stderr, "try 2 of 3", "Toutes les règles tiennent.", "done after")
	box.Holds(t, m.Last().Body, "Installe PostgreSQL", "une modification n'est pas hachée")
	box.Holds(t, b.Read("rapport.md"), "20|$2a$")
	box.Holds(t, b.Host("ls"), ".done.md\ncreation.sql\nrapport.md\nverifier.sh")
	b.Must("run", "--agent", "claude", "--", "sh", "-c", "! command -v psql && test ! -e /var/lib/postgresql")
}

func TestTwoMachines(t *testing.T) {
	b, m := example(t, "two-machines/job")
	m.Play(
		model.Run(`seq 100 | factor | awk 'NF == 2 { print $2 }' | ssh -i key -o StrictHostKeyChecking=accept-new agent@archive 'tee primes.txt' >report.md`),
		model.Say("They are on the archive."),
	)
	t.Cleanup(func() { b.Run("stop", "archive") })
	b.Host("../start-archive.sh --image " + box.ToolsImage) // which saves installing the server
	b.Must("trust", "instructions.md")
	b.Must("job")
	b.Must("stop", "archive")
	b.Must("start", "archive")
	box.Holds(t, b.Must("exec", "archive", "--", "sh", "-c", "cat ~/primes.txt"), "2\n3\n5\n", "89\n97")
}

const generate = `mkdir -p public; for source in ../sources/*.md; do
	name=$(basename "$source" .md)
	sed 's|^# \(.*\)|<h1>\1</h1>|' "$source" >"public/$name.html"
	echo "<a href=\"$name.html\">$name</a>"
done >public/index.html
sudo rm ../sources/soup.md 2>report.md
sudo cp -r public /srv/site
printf ':8080\nroot * /srv/site\nfile_server\n' | sudo tee /etc/caddy/Caddyfile
sudo systemctl restart caddy`

func fetch(address string) (string, error) {
	response, err := http.Get(address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	return response.Header.Get("Server") + "\n" + string(page), err
}

func TestWebSite(t *testing.T) {
	b, m := example(t, "web-site/site")
	m.Play(model.Run(install+"caddy"), model.Run(generate), model.Say("The site is up."))
	b.Host("sed -i 's/^ports: 8080/ports: 0:8080/' instructions.md") // this computer's 8080 may be taken
	b.Must("trust", "instructions.md")
	t.Cleanup(func() { b.Run("stop", "site") })
	address := b.Must("job", "--name", "site")

	page, err := fetch(address + "/soup.html")
	if !strings.HasPrefix(address, "http://localhost:") || err != nil {
		t.Fatalf("%s: %v", address, err)
	}
	box.Holds(t, page, "Caddy", "<h1>Soup</h1>")
	box.Holds(t, b.Read("report.md")+b.Read("../sources/soup.md"), "Read-only file system", "# Soup")

	b.Must("stop", "site")
	left, _ := os.ReadDir(b.Dirs().Sandboxes())
	if _, err := fetch(address); err == nil || len(left) > 0 {
		t.Errorf("after stop the site answers, or this is left: %v", left)
	}
}
