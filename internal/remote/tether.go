package remote

import (
	"context"
	"errors"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/sandbox"
)

func (s *handle) Tether(ctx context.Context) error {
	if s.task == nil || s.task.Done {
		return nil
	}
	if len(s.task.Publish) > 0 {
		ports, err := s.Publish(ctx, sandbox.Ports{})
		if s.host.SayPorts(ports); err != nil { // as while an earlier terminal has them
			s.host.Say(err.Error())
		}
	}
	server, err := s.host.connect(ctx)
	if err != nil {
		return err
	}
	return s.sign(server)
}

func (s *handle) sign(server *Server) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.task == nil || s.gone != nil && s.task.Job == nil || s.signing == server {
		return nil
	}
	err := s.task.Sign(server)
	if err == nil {
		s.signing = server
	}
	return err
}

// Publish listens here until Close. Given no port while it has none, it takes those that the sandbox was started with.
func (s *handle) Publish(ctx context.Context, change sandbox.Ports) ([]gateway.Publish, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(change.Add)+len(s.ports) == 0 && s.task != nil {
		change.Add = s.task.ports()
	}
	switch {
	case len(change.Remove) > 0:
		return nil, errors.New("a server's ports are published only while a jetable here listens; end that one")
	case len(change.Add)+len(s.ports) == 0:
		return nil, errors.New("no port was given; use `jetable publish PORT`")
	}
	server, err := s.host.connect(ctx)
	if err != nil {
		return nil, err
	}
	opened, err := server.Publish(s.name, change.Add)
	if err != nil {
		return nil, err
	}
	s.ports = append(s.ports, opened...)
	return s.ports.List(), nil
}

// sayUntethered names what the sandbox lacks while nobody is attached.
func (s *handle) sayUntethered() {
	if s.task != nil && len(s.task.Publish) > 0 {
		s.host.Say("its ports answer here during `jetable attach " + s.name + "` or `jetable publish --name " + s.name + "`")
	}
	if s.task != nil && s.task.SSH != nil {
		s.host.Say("your ssh-agent signs only during `jetable attach " + s.name + "`")
	}
}

func (s *handle) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ports.Close()
	s.ports = nil
	return nil
}
