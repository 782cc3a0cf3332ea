package container

import (
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/wall/enclosure"
)

func TestDockerRunsTheImportedImage(t *testing.T) {
	plan := enclosure.Plan{Program: "/usr/bin/docker", Guest: "/g", Tree: enclosure.Tree{Dir: "/trees/id"}}
	args := strings.Join(arguments(plan, "name", "/s"), " ")
	if !needsImport(plan) || strings.Contains(args, "--rootfs") || !strings.Contains(args, "--pull never jetable-files:id /.jetable/guest enclosed") {
		t.Error(args)
	}
}
