package npm

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"regexp"
	"strings"
)

// nodeDir is on no PATH: the Node there is the agent's alone. nodeWhole is the last file of its archive.
const (
	nodeDir   = "lib/jetable-node"
	nodeWhole = nodeDir + "/.whole"
)

// NodeArchive writes a release of Node for Script, where an agent needs one and the image has none that will do.
func (s Source) NodeArchive(ctx context.Context, w io.Writer) error {
	release := strings.TrimSuffix(cmp.Or(s.NodeMirror, "https://nodejs.org/dist"), "/") + "/latest-v22.x/"
	body, err := s.get(ctx, release+"SHASUMS256.txt")
	if err != nil {
		return err
	}
	defer body.Close()
	sums, err := io.ReadAll(io.LimitReader(body, maxManifest))
	match := regexp.MustCompile(`(?m)^([0-9a-f]{64}) +(node-v[\d.]+-linux-` + strings.Replace(s.Arch, "amd64", "x64", 1) + `\.tar\.gz)$`).FindStringSubmatch(string(sums))
	if match == nil {
		return cmp.Or(err, errors.New(release+" lists no Node for this processor"))
	}
	sum, _ := hex.DecodeString(match[1])
	m := manifest{sha256: true}
	m.Dist.Tarball, m.Dist.Integrity = release+match[2], "sha256-"+base64.StdEncoding.EncodeToString(sum)
	buffered := bufio.NewWriterSize(w, 256<<10)
	out := tar.NewWriter(buffered)
	if _, err := s.unpack(ctx, m, nodeDir, out); err != nil {
		return err
	}
	return errors.Join(out.WriteHeader(&tar.Header{Name: nodeWhole, Mode: 0o644}), out.Close(), buffered.Flush())
}
