package main

import (
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/net/netutil"

	"github.com/corral-cache/corral/cmd/corral/reload"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore"
	"github.com/corral-cache/corral/raftstore/peer"
)

const peerPortOffset = 10000

type peerFlags struct {
	Peers         []string `placeholder:"A,B,C" help:"The peer addresses of the cluster's founders, this node's included."`
	PeerListen    string   `placeholder:"HOST:PORT" help:"Where peers connect (the client port plus 10000). It opens only with a secret."`
	PeerAdvertise string   `placeholder:"HOST:PORT" help:"The address at which peers reach this node, if it is not one of --peers."`
	PreferLeader  bool     `help:"Have this node lead whenever it can, unless the leader has this flag too."`
	Secret        string   `xor:"secret" placeholder:"S" help:"What the nodes of a cluster share, at least 16 characters. It authenticates and encrypts their traffic."`
	SecretFile    string   `xor:"secret" placeholder:"FILE" help:"Read the secret from a file, which keeps it out of the process list. A second line is a second secret to accept."`
	OldSecret     string   `xor:"old-secret" placeholder:"S" help:"A second secret to accept, while the cluster changes to a new one."`
	OldSecretFile string   `xor:"old-secret" placeholder:"FILE" help:"Read the old secret from a file."`
}

// openNode starts the Raft driver, with a peer port if there is a secret.
func (f *peerFlags) openNode(machine *machine.Machine, options raftstore.Options, clientAddr string, files *reload.Watcher) (backend, error) {
	err := errors.Join(f.addAddresses(&options), f.addSecrets(&options, files))
	if err == nil && options.Keyring != nil {
		options.PeerListener, err = f.listenForPeers(clientAddr)
	}
	if err != nil {
		return nil, err
	}
	options.Release, options.PreferLeader = version, f.PreferLeader
	syscall.Umask(0o077) // the data is for this user alone, whichever library writes it
	return startNode(machine, options)
}

func (f *peerFlags) addAddresses(options *raftstore.Options) error {
	for _, addr := range f.Peers {
		addr = strings.TrimSpace(addr)
		if err := checkDialable("--peers", addr); err != nil {
			return err
		}
		options.Peers = append(options.Peers, addr)
	}
	options.PeerAdvertise = f.PeerAdvertise
	if f.PeerAdvertise == "" {
		return nil
	}
	return checkDialable("--peer-advertise", f.PeerAdvertise)
}

func checkDialable(flag, addr string) error {
	host, port, _ := net.SplitHostPort(addr)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" || net.ParseIP(host).IsUnspecified() {
		return fmt.Errorf("%s: %q is not a HOST:PORT that another node can dial", flag, addr)
	}
	return nil
}

// addSecrets gives the node a keyring that follows the secrets' files, if there is a secret.
func (f *peerFlags) addSecrets(options *raftstore.Options, files *reload.Watcher) error {
	if f.Secret == "" && f.SecretFile == "" {
		if len(f.Peers) > 0 || f.OldSecret != "" || f.OldSecretFile != "" {
			return errors.New("a cluster needs --secret or --secret-file, the same on every node; make one with: openssl rand -hex 32")
		}
		return nil
	}
	keyring := new(peer.Keyring)
	options.Keyring = keyring
	_, err := files.Add("secret", []string{f.SecretFile, f.OldSecretFile}, func(texts []string) error {
		secrets, err := secretsIn(f.Secret, f.SecretFile, texts[0])
		old, oldErr := secretsIn(f.OldSecret, f.OldSecretFile, texts[1])
		if err := errors.Join(err, oldErr); err != nil {
			return err
		}
		return keyring.Set(append(secrets, old...)...)
	})
	return err
}

func (f *peerFlags) listenForPeers(clientAddr string) (net.Listener, error) {
	addr, err := portBeside(f.PeerListen, "--peer-listen", clientAddr, peerPortOffset)
	if err != nil {
		return nil, err
	}
	// The secret does for this port what the password does for the others.
	ln, err := listenOn(addr, "--peer-listen")
	if err != nil {
		return nil, err
	}
	return netutil.LimitListener(ln, budgetDescriptors().peers), nil
}

// portBeside returns given, or else the client address with its port moved by
// offset. A client port of 0 leaves the choice to the system here too.
func portBeside(given, flag, clientAddr string, offset int) (string, error) {
	if given != "" {
		return given, nil
	}
	client, err := net.ResolveTCPAddr("tcp", clientAddr)
	if err != nil {
		return "", err
	}
	if client.Port != 0 {
		client.Port += offset
	}
	if client.Port > math.MaxUint16 {
		return "", fmt.Errorf("%s is needed, since the client port plus %d is not a port", flag, offset)
	}
	return client.String(), nil
}
