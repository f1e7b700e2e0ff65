package peer

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"fmt"
	"math/big"
	"sync/atomic"
	"time"
)

// minSecret is the least length of a secret, in bytes.
const minSecret = 16

// keyRounds makes each guess at a secret cost tens of milliseconds for someone
// who has seen the certificate.
const keyRounds = 100_000

// credentials turns a secret into a TLS configuration for both ends. Every
// holder of the secret derives the same key, and trusts only that key. The
// server name is the key's fingerprint, by which a node that has two secrets
// knows which one its caller has.
func credentials(secret string) (*tls.Config, error) {
	if len(secret) < minSecret {
		return nil, fmt.Errorf("the secret has %d characters and needs at least %d; make one with: openssl rand -hex 32", len(secret), minSecret)
	}
	seed, err := pbkdf2.Key(sha256.New, secret, []byte("corral peer key"), keyRounds, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	fingerprint := sha256.Sum256(key.Public().(ed25519.PublicKey))
	name := hex.EncodeToString(fingerprint[:8]) + ".corral"

	// Valid at any date, so that a wrong clock cannot split a cluster.
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		DNSNames:     []string{name},
		NotBefore:    time.Unix(0, 0),
		NotAfter:     time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		ServerName:             name,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		RootCAs:                trusted,
		ClientCAs:              trusted,
		ClientAuth:             tls.RequireAndVerifyClientCert,
		SessionTicketsDisabled: true,
		// Small first records help a browser, and only add system calls here.
		DynamicRecordSizingDisabled: true,
	}, nil
}

// A Keyring has the credentials of the secrets that a node accepts, which it tries in order.
// They can be changed while the node runs. Connections that are open stay so.
type Keyring struct{ credentials atomic.Pointer[[]*tls.Config] }

// NewKeyring returns the keyring of these secrets.
func NewKeyring(secrets ...string) (*Keyring, error) {
	k := new(Keyring)
	return k, k.Set(secrets...)
}

// Set replaces the secrets, unless one of the new ones is bad.
func (k *Keyring) Set(secrets ...string) error {
	var all []*tls.Config
	for _, secret := range secrets {
		c, err := credentials(secret)
		if err != nil {
			return err
		}
		all = append(all, c)
	}
	k.credentials.Store(&all)
	return nil
}

func (k *Keyring) all() []*tls.Config {
	if k == nil || k.credentials.Load() == nil {
		return nil
	}
	return *k.credentials.Load()
}
