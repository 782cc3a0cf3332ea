package job

import (
	"encoding/xml"
	"fmt"
	"strconv"
	"strings"
)

// A Service describes a watcher that starts with the computer.
type Service struct {
	Args []string
	// Dir is the folder that relative paths in Args start from.
	Dir string
	// Env holds VAR=VALUE, and no secret.
	Env []string
}

// Systemd returns a user unit.
func (s Service) Systemd() string {
	quote := func(word string) string { return strings.ReplaceAll(strconv.Quote(word), "%", "%%") }
	var command, env []string
	for _, arg := range s.Args {
		command = append(command, strings.ReplaceAll(quote(arg), "$", "$$"))
	}
	for _, pair := range s.Env {
		env = append(env, quote(pair))
	}
	return fmt.Sprintf(`# Save as ~/.config/systemd/user/jetable-watch.service, then run:
#   systemctl --user enable --now jetable-watch && loginctl enable-linger
# A service has none of your shell's variables: store the key with "jetable secret set".
[Unit]
Description=jetable: run the jobs that appear in a folder

[Service]
ExecStart=%s
WorkingDirectory=%s
Environment=%s
Restart=on-failure
RestartSec=10
# The watcher ends its jobs itself, so that each records its outcome.
KillMode=mixed

[Install]
WantedBy=default.target
`, strings.Join(command, " "), strings.NewReplacer("%", "%%", "\n", "").Replace(s.Dir), strings.Join(env, " "))
}

// Launchd returns a launchd agent that writes its messages to log.
func (s Service) Launchd(log string) string {
	element := func(name, text string) string {
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(text))
		return "<" + name + ">" + escaped.String() + "</" + name + ">"
	}
	var args, env strings.Builder
	for _, arg := range s.Args {
		args.WriteString("    " + element("string", arg) + "\n")
	}
	for _, pair := range s.Env {
		name, value, _ := strings.Cut(pair, "=")
		env.WriteString("    " + element("key", name) + element("string", value) + "\n")
	}
	return fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- Save as ~/Library/LaunchAgents/jetable.watch.plist, then run:
       launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/jetable.watch.plist
     An agent has none of your shell's variables: store the key with "jetable secret set". -->
<plist version="1.0">
<dict>
  <key>Label</key><string>jetable.watch</string>
  <key>ProgramArguments</key>
  <array>
%s  </array>
  <key>WorkingDirectory</key>%s
  <key>EnvironmentVariables</key>
  <dict>
%s  </dict>
  <key>StandardErrorPath</key>%s
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>
`, args.String(), element("string", s.Dir), env.String(), element("string", log))
}
