package settings

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/settings/rule"
)

// A Size is a number of bytes.
type Size int64

// Units of Size.
const (
	MiB Size = 1 << 20
	GiB Size = 1 << 30
)

// String spells the size as a flag would.
func (s Size) String() string {
	if s%GiB == 0 {
		return fmt.Sprintf("%dG", s/GiB)
	}
	return fmt.Sprintf("%dM", s/MiB)
}

// sizeAtLeast parses sizes such as 4G, 512MiB and 1.5 GB, to whole MiB.
func sizeAtLeast(least Size) func(string) (Size, error) {
	return func(text string) (Size, error) {
		upper := strings.ToUpper(text)
		digits := strings.TrimRight(upper, "MGTIBO ")
		unit := strings.TrimRight(strings.TrimSpace(upper[len(digits):]), "IBO")
		scale, known := map[string]Size{"M": MiB, "G": GiB, "T": 1024 * GiB}[unit]
		n, err := strconv.ParseFloat(digits, 64)
		if !known || err != nil || !(n > 0) || n*float64(scale) > 1<<50 {
			return 0, errors.New("write a size with its unit, such as 512M or 4G")
		}
		size := Size(n*float64(scale)) / MiB * MiB
		if size < least {
			return 0, fmt.Errorf("the least is %s", least)
		}
		return size, nil
	}
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("write true or false")
}

func countUpTo(most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 || n > most {
			return 0, fmt.Errorf("write a whole number from 1 to %d", most)
		}
		return n, nil
	}
}

func parseDuration(text string) (time.Duration, error) {
	short := strings.NewReplacer(" ", "", "hours", "h", "hour", "h", "minutes", "m", "minute", "m", "min", "m", "seconds", "s", "second", "s", "sec", "s")
	d, err := time.ParseDuration(short.Replace(strings.ToLower(text)))
	if err != nil || d < 0 {
		return 0, errors.New("write a time with its unit, such as 90s, 45m or 2h, or 0 for no limit")
	}
	return d, nil
}

func parseTokens(text string) (int64, error) {
	digits, scale := strings.ToLower(strings.ReplaceAll(text, "_", "")), 1.0
	if rest, ok := strings.CutSuffix(digits, "k"); ok {
		digits, scale = rest, 1e3
	} else if rest, ok := strings.CutSuffix(digits, "m"); ok {
		digits, scale = rest, 1e6
	}
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil || !(n*scale >= 1 || n == 0) || n*scale > 1e15 || scale == 1 && strings.Contains(digits, ".") {
		return 0, errors.New("write a number of tokens, such as 200000, 200k or 1.5M, or 0 for no limit")
	}
	return int64(math.Round(n * scale)), nil
}

func parseDollars(text string) (float64, error) {
	n, err := strconv.ParseFloat(strings.Trim(strings.TrimSuffix(strings.ToUpper(text), "USD"), "$ "), 64)
	if err != nil || !(n >= 0) || n > 1e9 {
		return 0, errors.New("write an amount in US dollars, such as 5 or 2.50, or 0 for no limit")
	}
	return n, nil
}

func parsePort(text string) (uint16, error) {
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil || n == 0 {
		return 0, errors.New("a port is a number from 1 to 65535")
	}
	return uint16(n), nil
}

// ParsePublish reads [HOSTPORT:]PORT.
func ParsePublish(text string) (p Publish, err error) {
	text = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(text, "/tcp"), "127.0.0.1:"), "localhost:")
	host, guest, two := strings.Cut(text, ":")
	if !two {
		guest = host
	}
	if strings.Contains(guest, ":") {
		return p, errors.New("ports are published on loopback only; write [HOSTPORT:]PORT")
	}
	if p.Guest, err = parsePort(guest); err == nil && host != "0" {
		p.Host, err = parsePort(host)
	}
	return p, err
}

func parseAddHost(text string) (h AddHost, err error) {
	at := strings.IndexAny(text, ":=")
	if h.Addr, err = netip.ParseAddr(strings.Trim(text[at+1:], "[]")); at < 0 || err != nil {
		return h, errors.New("write NAME:IP, such as db.example.com:10.0.0.5")
	}
	h.Name, err = rule.Name(text[:at])
	return h, err
}

func parseSecret(text string) (Secret, error) {
	name, host, _ := strings.Cut(text, "@")
	if !isVariable(name) || host == "" {
		return Secret{}, errors.New("write VAR@HOST, such as GITHUB_TOKEN@api.github.com; the value comes from the variable or from `jetable secret set`")
	}
	_, err := rule.Parse(host)
	return Secret{Name: name, Host: host}, err
}

func parseEnv(text string) (string, error) {
	if name, _, _ := strings.Cut(text, "="); !isVariable(name) || strings.ContainsRune(text, 0) {
		return "", errors.New("write VAR=VALUE, or VAR for the host's value")
	}
	return text, nil
}

// Environment returns Env as VAR=VALUE, without the variables that the host lacks.
func (s *Settings) Environment() []string {
	var env []string
	for _, item := range s.Env {
		if strings.Contains(item, "=") {
			env = append(env, item)
		} else if value, ok := os.LookupEnv(item); ok {
			env = append(env, item+"="+value)
		}
	}
	return env
}

const (
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits  = "0123456789"
)

// spelled reports whether text starts with one of first and goes on with those or more.
func spelled(text, first, more string) bool {
	return text != "" && strings.Contains(first, text[:1]) && strings.Trim(text, first+more) == ""
}

func isVariable(text string) bool { return spelled(text, letters+"_", digits) }

// ParseName reads the name of a sandbox, a network or an agent. It is fit to
// be a host name and a file name.
func ParseName(text string) (string, error) {
	if !spelled(text, letters+digits, "-_") || len(text) > 63 {
		return "", errors.New("a name has up to 63 letters, digits, - and _, and starts with a letter or a digit")
	}
	return strings.ToLower(text), nil
}

// parseWord reads what is handed to another program as one argument, and must not pass for a flag.
func parseWord(text string) (string, error) {
	if !spelled(text, letters+digits, "-_.:/@+=~[]") {
		return "", errors.New("write one word that starts with a letter or a digit")
	}
	return text, nil
}

func parseText(text string) (string, error) {
	if strings.TrimSpace(text) == "" || strings.ContainsRune(text, 0) {
		return "", errors.New("it is empty or not text; write a value, or leave it out")
	}
	return text, nil
}

func parseRule(text string) (string, error) {
	if strings.HasPrefix(text, "@") {
		return text, nil // which presets exist is known only once the agents are
	}
	_, err := rule.Parse(text)
	return text, err
}

// parseShare reads PATH[:ro|:rw], where a relative path starts from base.
func parseShare(text, base string) (Share, error) {
	path, readOnly := strings.CutSuffix(text, ":ro")
	if !readOnly {
		path = strings.TrimSuffix(path, ":rw")
	}
	if _, err := parseText(path); err != nil {
		return Share{}, errors.New("write PATH or PATH:ro")
	}
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return Share{}, err
		}
		path = home + path[1:]
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	return Share{Path: filepath.Clean(path), ReadOnly: readOnly}, nil
}

// Set and Type make a *Size a flag.
func (s *Size) Set(text string) (err error) {
	*s, err = sizeAtLeast(MiB)(text)
	return err
}

// Type names a Size in the help.
func (*Size) Type() string { return "SIZE" }
