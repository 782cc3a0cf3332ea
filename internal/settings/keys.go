package settings

import (
	"slices"
	"strings"
	"time"
)

// keys lists every setting, in the order of the help. A new one is an entry here, and its field in Settings.
func keys() []key {
	return slices.Concat(machineKeys(), shareKeys(), networkKeys(), accessKeys(), agentKeys())
}

// aliases are other spellings that files may use.
var aliases = map[string]string{"port": "publish", "ports": "publish", "time-limit": "timeout", "readonly": "read-only"}

func machineKeys() []key {
	return []key{
		{name: "name", arg: "NAME", usage: "name the sandbox",
			traits: PerStart, field: single(func(s *Settings) *string { return &s.Name }, ParseName, never)},
		{name: "keep", usage: "keep the sandbox when it stops",
			traits: StandsAlone | NeedsMachine, field: opens(func(s *Settings) *bool { return &s.Keep })},
		{name: "detach", short: "d", usage: "run in the background and print the sandbox's name",
			traits: PerStart | NeedsSupervisor, field: opens(func(s *Settings) *bool { return &s.Detach })},
		{name: "idle", arg: "TIME", usage: "save a kept sandbox to disk when it has been idle for this long",
			traits: StandsAlone | NeedsGuestProgram, field: limit(func(s *Settings) *time.Duration { return &s.Idle }, parseDuration)},
		{name: "image", arg: "IMAGE", usage: "start from this image",
			traits: Served | NeedsImage, field: single(func(s *Settings) *string { return &s.Image }, parseText, always)},
		{name: "devcontainer", arg: "NAME", usage: "use .devcontainer/NAME/devcontainer.json",
			traits: NeedsImage | NeedsGuestProgram, field: single(func(s *Settings) *string { return &s.DevContainerName }, parseText, never)},
		{name: "no-toolchain", usage: "leave out the versions that .nvmrc, go.mod and the like ask for",
			field: single(func(s *Settings) *bool { return &s.NoToolchain }, parseBool, func(_, _ bool) bool { return false })},
		{name: "packages", scope: filesOnly,
			traits: Served | NeedsImage | NeedsGuestProgram, field: commas(list(func(s *Settings) *[]string { return &s.Packages }, parseWord, false))},
		{name: "setup", scope: filesOnly,
			traits: NeedsImage | NeedsGuestProgram, field: list(func(s *Settings) *[]string { return &s.Setup }, parseText, true)},
		{name: "cpus", arg: "N", usage: "processors (default: the host's, up to 4)",
			traits: Served | EditsImages | NeedsLimits, field: limit(func(s *Settings) *int { return &s.CPUs }, countUpTo(255))},
		{name: "memory", arg: "SIZE", usage: "memory (default 4G, or less on a small computer)",
			traits: Served | EditsImages | NeedsLimits, field: limit(func(s *Settings) *Size { return &s.Memory }, sizeAtLeast(256*MiB))},
		{name: "disk", arg: "SIZE", usage: "the most that the guest's disk may hold (default 40G)",
			traits: Served | EditsImages | NeedsMachine, field: limit(func(s *Settings) *Size { return &s.Disk }, sizeAtLeast(64*MiB))},
		{name: "timeout", arg: "TIME", usage: "stop after this long, with status 124",
			field: limit(func(s *Settings) *time.Duration { return &s.Timeout }, parseDuration)},
		{name: "isolation", arg: "WALL", usage: "the wall: vm (the default), gvisor, container or process",
			traits: Served, field: single(func(s *Settings) *Wall { return &s.Isolation }, parseWall, weaker)},
		{name: "on", arg: "REMOTE", usage: "run on this server, or with local, on this computer",
			traits: StaysHere, field: single(func(s *Settings) *string { return &s.On }, ParseRemote, always)},
		{name: "engine", scope: userOnly,
			traits: Served | StaysHere, field: single(func(s *Settings) *string { return &s.Engine }, parseText, always)},
	}
}

func shareKeys() []key {
	return []key{
		{name: "share", arg: "PATH[:ro]", usage: "share another folder",
			traits: NeedsGuestProgram, field: listBy(func(s *Settings) *[]Share { return &s.Shares }, setShare)},
		{name: "repo", usage: "share the whole git repository, and start in this folder",
			traits: StaysHere | NeedsGuestProgram, field: opens(func(s *Settings) *bool { return &s.Repo })},
		{name: "policy", arg: "FILE", usage: "take rules from a settings file of Claude Code or srt",
			traits: StaysHere, field: listBy(func(s *Settings) *[]string { return &s.Policies }, setPolicy)},
		{name: "readable", arg: "PATH", usage: "let the process wall read this path of the host",
			traits: NeedsThisComputer, field: listBy(func(s *Settings) *[]string { return &s.Readable }, setReadable)},
		{name: "read-only", usage: "refuse every write to the project",
			field: guards(func(s *Settings) *bool { return &s.ReadOnly })},
		{name: "review", usage: "hold every write until jetable apply",
			traits: NeedsSupervisor, field: guards(func(s *Settings) *bool { return &s.Review })},
		{name: "from", arg: "ID[@TURN]", usage: "start from the folder as a sandbox left it, and hold every write",
			traits: PerStart | StaysHere | NeedsSupervisor | NeedsGuestProgram, field: single(func(s *Settings) *From { return &s.From }, parseFrom, func(_, _ From) bool { return false })},
		{name: "hide", arg: "GLOB", usage: "keep matching files from the guest",
			field: list(func(s *Settings) *[]string { return &s.Hide }, parsePattern, false)},
		{name: "show", arg: "GLOB", usage: "show files that would be hidden",
			field: list(func(s *Settings) *[]string { return &s.Show }, parsePattern, true)},
		{name: "hold", arg: "GLOB", usage: "hold writes to matching files until jetable apply",
			field: list(func(s *Settings) *[]string { return &s.Hold }, parsePattern, false)},
		{name: "guest-only", arg: "GLOB", usage: "give the guest its own files at matching paths",
			traits: NeedsSupervisor, field: list(func(s *Settings) *[]string { return &s.GuestOnly }, parsePattern, false)},
		{name: "share-dependencies", usage: "share ignored folders such as node_modules like any other",
			field: opens(func(s *Settings) *bool { return &s.ShareDependencies })},
		{name: "guest-disk", usage: "put guest-only folders on the machine's disk: faster, but they do not last",
			traits: NeedsMachine, field: single(func(s *Settings) *bool { return &s.GuestDisk }, parseBool, func(_, _ bool) bool { return false })},
	}
}

func networkKeys() []key {
	return []key{
		{name: "allow", arg: "RULE", usage: "allow a host, *.host, host:port, IP:port or @preset",
			traits: Served | EditsImages, field: commas(list(func(s *Settings) *[]string { return &s.Allow }, parseRule, true))},
		{name: "deny", arg: "RULE", usage: "refuse these, whatever allows them",
			traits: Served | EditsImages, field: commas(list(func(s *Settings) *[]string { return &s.Deny }, parseRule, false))},
		{name: "offline", usage: "drop the default and the configured hosts",
			traits: Served | EditsImages, field: guards(func(s *Settings) *bool { return &s.Offline })},
		{name: "open-network", usage: "allow the public internet",
			traits: Served | EditsImages, field: opens(func(s *Settings) *bool { return &s.OpenNetwork })},
		{name: "inspect", usage: "open TLS for every host",
			traits: Served, field: guards(func(s *Settings) *bool { return &s.Inspect })},
		{name: "add-host", arg: "NAME:IP", usage: "dial IP for NAME, which must still be allowed",
			traits: Served | EditsImages, field: list(func(s *Settings) *[]AddHost { return &s.AddHosts }, parseAddHost, true)},
		{name: "host-port", arg: "PORT", usage: "reach the host's loopback at host.jetable.internal:PORT",
			traits: EditsImages | NeedsThisComputer, field: commas(list(func(s *Settings) *[]uint16 { return &s.HostPorts }, parsePort, true))},
		{name: "publish", short: "p", arg: "[HOSTPORT:]PORT", usage: "publish a port on the host's loopback",
			traits: StandsAlone | NeedsSupervisor, field: commas(list(func(s *Settings) *[]Publish { return &s.Publish }, ParsePublish, true))},
		{name: "network", arg: "NAME", usage: "join a private network of sandboxes",
			traits: StandsAlone | NeedsSupervisor, field: commas(list(func(s *Settings) *[]string { return &s.Networks }, ParseName, true))},
	}
}

func accessKeys() []key {
	return []key{
		{name: "secret", arg: "VAR@HOST", usage: "give the guest a placeholder, and HOST the real value",
			traits: NeedsGuestProgram, field: list(func(s *Settings) *[]Secret { return &s.Secrets }, parseSecret, true)},
		{name: "env", short: "e", arg: "VAR[=VALUE]", usage: "set a variable, or copy the host's",
			traits: NeedsGuestProgram, field: listBy(func(s *Settings) *[]string { return &s.Env }, setEnv)},
		{name: "ssh-agent", usage: "let the guest sign with the keys of your ssh-agent",
			traits: NeedsSupervisor | NeedsGuestProgram, field: opens(func(s *Settings) *bool { return &s.SSHAgent })},
		{name: "ssh-key", arg: "KEY", usage: "like --ssh-agent, for this key only: a fingerprint, comment or file",
			traits: StaysHere, field: listBy(func(s *Settings) *[]string { return &s.SSHKeys }, setSSHKey)},
		{name: "deploy-key", usage: "with --on, let the guest use the server's key for this repository",
			field: opens(func(s *Settings) *bool { return &s.DeployKey })},
	}
}

func agentKeys() []key {
	return []key{
		{name: "agent", arg: "AGENT", usage: "claude (the default), opencode, codex, gemini or one of your own",
			traits: ChoosesSetup, field: single(func(s *Settings) *string { return &s.Agent }, ParseName, always)},
		{name: "model", arg: "MODEL", usage: "the agent's model",
			field: single(func(s *Settings) *string { return &s.Model }, parseWord, overrides)},
		{name: "permission-mode", arg: "MODE", usage: "one of Claude Code's modes, or the agent's own (default: it asks only behind the process wall)",
			field: single(func(s *Settings) *string { return &s.PermissionMode }, parseWord, overrides)},
		{name: "mcp", arg: "NAME", usage: "run this MCP server of your own settings on this computer, for the sandbox to use",
			traits: ChoosesSetup | NeedsThisComputer | NeedsSupervisor | NeedsGuestProgram, field: commas(list(func(s *Settings) *[]string { return &s.MCP }, parseText, true))},
		{name: "max-tokens", arg: "N", usage: "refuse model calls after this many tokens",
			field: limit(func(s *Settings) *int64 { return &s.MaxTokens }, parseTokens)},
		{name: "budget", arg: "USD", usage: "refuse model calls after this many US dollars",
			field: limit(func(s *Settings) *float64 { return &s.Budget }, parseDollars)},
		{name: "stay", scope: jobs, usage: "leave the machine up after the job, until jetable stop",
			traits: StandsAlone, field: opens(func(s *Settings) *bool { return &s.Stay })},
		{name: "fresh", scope: jobs, usage: "work on a clean clone of HEAD, and bring the commits back as a branch",
			traits: StandsAlone, field: guards(func(s *Settings) *bool { return &s.Fresh })},
		{name: "check", scope: jobs, arg: "COMMAND", usage: "the shell command that decides whether the job is done",
			field: single(func(s *Settings) *string { return &s.Check }, parseText, never)},
		{name: "tries", scope: jobs, arg: "N", usage: "how many turns the agent has to pass the check (default 3)",
			field: single(func(s *Settings) *int { return &s.Tries }, countUpTo(20), func(_, _ int) bool { return false })},
		{name: "silence", scope: jobs, arg: "TIME", usage: "give up on an agent that says nothing for this long (default 30m)",
			field: limit(func(s *Settings) *time.Duration { return &s.Silence }, parseDuration)},
		{name: "notify", scope: userOnly,
			traits: StaysHere, field: single(func(s *Settings) *string { return &s.Notify }, parseText, always)},
	}
}

func setShare(s *Settings, text, base string) (bool, error) {
	share, err := parseShare(text, base)
	if err != nil {
		return false, err
	}
	i := slices.IndexFunc(s.Shares, func(old Share) bool { return old.Path == share.Path })
	if i < 0 {
		s.Shares = append(s.Shares, share)
		return true, nil
	}
	widens := s.Shares[i].ReadOnly && !share.ReadOnly
	s.Shares[i] = share
	return widens, nil
}

// setEnv widens only where the value is taken from the host.
func setEnv(s *Settings, text, _ string) (bool, error) {
	item, err := parseEnv(text)
	if err != nil {
		return false, err
	}
	name, _, literal := strings.Cut(item, "=")
	widens := !literal && !slices.Contains(s.Env, name)
	s.Env = append(slices.DeleteFunc(s.Env, func(old string) bool { return old == name || strings.HasPrefix(old, name+"=") }), item)
	return widens, nil
}

func setSSHKey(s *Settings, text, _ string) (bool, error) {
	item, err := parseText(strings.TrimSpace(text))
	if err != nil {
		return false, err
	}
	wasOn, hadAll := s.SSHAgent, len(s.SSHKeys) == 0
	s.SSHAgent = true
	return add(&s.SSHKeys, item) && !hadAll || !wasOn, nil
}
