package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/corral-cache/corral/cmd/corral/reload"
)

// setCertificate shows a certificate, given with its key, to the clients that connect from now on.
func (s *security) setCertificate(texts []string) error {
	certificate, err := parseCertificate(texts[0], texts[1])
	// A node starts with any dates, as its clock may be wrong. It only refuses to make things worse.
	if old := s.certificate.Load(); err == nil && old != nil {
		err = checkDates(old.Leaf, certificate.Leaf, time.Now())
	}
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	s.certificate.Store(certificate)
	return nil
}

// checkDates refuses a certificate that clients would not take, unless the old one has ended anyway.
func checkDates(old, next *x509.Certificate, now time.Time) error {
	switch {
	case now.After(old.NotAfter):
	case now.After(next.NotAfter):
		return fmt.Errorf("the certificate ended on %s", next.NotAfter.Format(time.DateOnly))
	case now.Before(next.NotBefore) && next.NotBefore.After(old.NotBefore):
		return reload.TooEarly{Until: next.NotBefore}
	}
	return nil
}

func parseCertificate(chain, key string) (*tls.Certificate, error) {
	// The library would pass over an intermediate that is cut short.
	if strings.Count(chain, "-----BEGIN") != strings.Count(chain, "-----END") {
		return nil, errors.New("the certificate's file ends in the middle of a PEM block")
	}
	certificate, err := tls.X509KeyPair([]byte(chain), []byte(key))
	return &certificate, err
}
