package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"
)

// setCertificate shows a certificate, given with its key, to the clients that connect from now on.
func (s *security) setCertificate(texts []string) error {
	certificate, err := parseCertificate(texts[0], texts[1])
	// A node starts with any dates, as its clock may be wrong. It only refuses to make things worse.
	if old := s.certificate.Load(); err == nil && old != nil && isCurrent(old) && !isCurrent(certificate) {
		err = fmt.Errorf("the certificate ended on %s", certificate.Leaf.NotAfter.Format(time.DateOnly))
	}
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	s.certificate.Store(certificate)
	return nil
}

func isCurrent(certificate *tls.Certificate) bool {
	return time.Now().Before(certificate.Leaf.NotAfter)
}

func parseCertificate(chain, key string) (*tls.Certificate, error) {
	// The library would pass over an intermediate that is cut short.
	if strings.Count(chain, "-----BEGIN") != strings.Count(chain, "-----END") {
		return nil, errors.New("the certificate's file ends in the middle of a PEM block")
	}
	certificate, err := tls.X509KeyPair([]byte(chain), []byte(key))
	return &certificate, err
}
