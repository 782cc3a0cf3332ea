// Command posix runs go-fuse's conformance tests in the current folder.
package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/hanwen/go-fuse/v2/posixtest"
)

func main() {
	var tests []testing.InternalTest
	for name, test := range posixtest.All {
		tests = append(tests, testing.InternalTest{Name: name, F: func(t *testing.T) {
			dir, err := filepath.Abs(name)
			if err == nil {
				err = os.Mkdir(dir, 0o755)
			}
			if err != nil {
				t.Fatal(err)
			}
			defer os.RemoveAll(dir)
			test(t, dir)
		}})
	}
	testing.Main(regexp.MatchString, tests, nil, nil)
}
