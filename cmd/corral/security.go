package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/corral-cache/corral/cmd/corral/reload"
	"github.com/corral-cache/corral/server"
	"github.com/corral-cache/corral/server/access"
	"github.com/corral-cache/corral/server/metrics"
)

type securityFlags struct {
	Password     string `xor:"password" aliases:"requirepass" placeholder:"P" help:"The password that clients must give. Also --requirepass."`
	PasswordFile string `xor:"password" placeholder:"FILE" help:"Read the password from a file, which keeps it out of the process list. A second line is a second password."`
	ACLFile      string `name:"aclfile" placeholder:"FILE" help:"Read users and their rights from a file in Redis's format."`
	NoPassword   bool   `help:"Listen beyond this machine without a password."`
	TLSCert      string `and:"tls" name:"tls-cert" placeholder:"FILE" help:"Serve clients over TLS, with this PEM certificate."`
	TLSKey       string `and:"tls" name:"tls-key" placeholder:"FILE" help:"The certificate's PEM key."`

	configUsers string // the user lines of --config
}

// security is the users and the certificate that are in force, and the files that they follow.
type security struct {
	*securityFlags
	files       reload.Watcher
	gate        *access.Gate
	certificate atomic.Pointer[tls.Certificate]
	exposed     atomic.Bool // some port can be reached from other machines
}

// secure reads the files for the first time, and has the server use what they hold at any moment.
func (f *securityFlags) secure(config *server.Config) (*security, error) {
	s := &security{securityFlags: f, files: reload.Watcher{Log: config.Log}, gate: access.NewGate(config.Log)}
	config.Gate, config.Files = s.gate, s.describe
	users, err := s.files.Add("passwords and users", []string{f.PasswordFile, f.ACLFile}, s.setUsers)
	if err != nil {
		return nil, err
	}
	if f.ACLFile != "" {
		s.gate.Reload = users.Reload
	}
	if f.hasUsers() {
		s.warnOfDefault(config.Log)
	}
	if f.TLSCert != "" {
		config.TLS = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil }}
		_, err = s.files.Add("certificate", []string{f.TLSCert, f.TLSKey}, s.setCertificate)
	}
	return s, err
}

func (f *securityFlags) hasUsers() bool { return f.ACLFile != "" || f.configUsers != "" }

func (s *security) warnOfDefault(log *slog.Logger) {
	if s.gate.Users().Enabled(access.Default) == nil {
		log.Info("the user default is off, so each client must name its user")
	}
}

func (s *security) describe() metrics.Files {
	files := metrics.Files{Refused: s.files.Refused()}
	if certificate := s.certificate.Load(); certificate != nil {
		files.CertificateEnds = certificate.Leaf.NotAfter
	}
	return files
}

func (s *security) setUsers(texts []string) error {
	passwords, err := secretsIn(s.Password, s.PasswordFile, texts[0])
	if err != nil {
		return err
	}
	users := access.OneUser(passwords...)
	rules, source := texts[1], "--aclfile "+s.ACLFile
	if s.configUsers != "" {
		rules, source = s.configUsers, "the users of --config"
	}
	if s.hasUsers() {
		users, err = access.Parse(rules, passwords, server.Commands(), server.SentinelCommands())
	}
	if err == nil && s.exposed.Load() {
		err = s.checkClosed(users, "this node")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	s.gate.Set(users)
	return nil
}

// checkClosed refuses to let other machines in without a password, unless the flag says that none is wanted.
func (s *security) checkClosed(users *access.Users, what string) error {
	for _, user := range users.All() {
		switch {
		case !user.IsOpen() || s.NoPassword:
		case !s.hasUsers():
			return fmt.Errorf("%s can be reached from other machines: set --password, or --no-password if that is meant", what)
		default:
			return fmt.Errorf("%s can be reached from other machines, and the user %s has nopass: give it a password, or set --no-password if that is meant", what, user.Name)
		}
	}
	return nil
}

// listen opens a port for clients.
func (s *security) listen(addr, flag string) (net.Listener, error) {
	ln, err := listenOn(addr, flag)
	if err != nil || ln.Addr().(*net.TCPAddr).IP.IsLoopback() {
		return ln, err
	}
	s.exposed.Store(true)
	if err := s.checkClosed(s.gate.Users(), flag+" "+addr); err != nil {
		_ = ln.Close()
		return nil, err
	}
	return ln, nil
}

func listenOn(addr, flag string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%s %s is not a HOST:PORT: %w", flag, addr, err)
	}
	ln, err := net.ListenTCP("tcp", resolved)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use: stop what listens there, or choose another port with %s", addr, flag)
	}
	return ln, err
}

// secretFrom returns value, or the first secret in file if that is named.
func secretFrom(value, file string) (string, error) {
	if file == "" {
		return value, nil
	}
	text, err := reload.ReadText(file)
	if err != nil {
		return "", err
	}
	secrets, err := secretsIn("", file, text)
	if err != nil {
		return "", err
	}
	return secrets[0], nil
}

// secretsIn returns the value of a flag, if it has one, or else the one or two lines of its file.
func secretsIn(value, file, text string) (secrets []string, err error) {
	if file == "" && value != "" {
		return []string{value}, nil
	}
	for _, line := range strings.FieldsFunc(text, func(r rune) bool { return r == '\r' || r == '\n' }) {
		if line = strings.TrimSpace(line); line != "" {
			secrets = append(secrets, line)
		}
	}
	// A comment that was taken for a secret would let in whoever guesses it.
	if len(secrets) > 1 && slices.ContainsFunc(secrets, func(line string) bool { return line[0] == '#' }) {
		return nil, fmt.Errorf("%s has a line that starts with #, but it cannot have comments: each line is a secret. Take that line out", file)
	}
	if file != "" && (len(secrets) == 0 || len(secrets) > 2) {
		return nil, fmt.Errorf("%s must hold one line, which is the secret, or two while that is changed", file)
	}
	return secrets, nil
}
