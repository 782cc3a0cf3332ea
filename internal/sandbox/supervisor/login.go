package supervisor

import (
	"fmt"
	"slices"
)

// LendLogin puts a copy, in dir, in the place of the login that all projects share, unless the sandbox is there to sign in.
func (s *Spec) LendLogin(dir string) error {
	s.Folders = slices.Clone(s.Folders)
	for i, folder := range s.Folders {
		if folder.Uncached && !s.SignIn {
			s.Folders[i].Host = dir
			if err := s.Login.Lend(dir); err != nil {
				return fmt.Errorf("cannot give the sandbox the login: %w; `jetable login %s` signs in again", err, s.Agent)
			}
		}
	}
	if s.SignIn || !s.Login.Exists() {
		s.Login.Refresh = nil // so that no TLS is opened for nothing
	}
	return nil
}

func (in *instance) lendLogin() error { return in.spec.LendLogin(in.folder.file("login")) }
