package harness

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"github.com/stretchr/testify/require"
)

// A Certificate is self-signed, and good for 127.0.0.1.
type Certificate struct {
	File, KeyFile string
	// Client is the configuration of a client that trusts it.
	Client *tls.Config
}

// NewCertificate makes a certificate and its key, as PEM files. Given DNS names, it has only those.
func NewCertificate(t T, names ...string) Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "corral-test"}, // Java refuses an empty one
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter:    time.Now().Add(24 * time.Hour),
	}
	if len(names) > 0 {
		template.IPAddresses, template.DNSNames = nil, names
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)

	cert, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	return Certificate{
		File:    WriteFile(t, string(cert)),
		KeyFile: WriteFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))),
		Client:  &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"},
	}
}

// Flags are those with which Corral serves the certificate.
func (c Certificate) Flags() []string { return []string{"--tls-cert", c.File, "--tls-key", c.KeyFile} }

// secure has a new connection speak TLS, unless config is nil. The handshake
// comes with the first write.
func (c *Conn) secure(config *tls.Config) error {
	if config == nil {
		return nil
	}
	c.Stream = tls.Client(c.TCPConn, config)
	c.reader = bufio.NewReader(c.Stream)
	return c.SetReadDeadline(time.Now().Add(c.Timeout))
}
