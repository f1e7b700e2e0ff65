package main

import "github.com/corral-cache/corral/tests/harness"

// Every server has the same certificate, and agrees on TLS 1.3 with the load
// generator. Handshakes fall in the warm-up. Runs last half of -time.
func benchTLS(b *bench) {
	b.pin()
	b.duration /= 2
	cert := harness.NewCertificate(b)
	node := harness.NewNode(b, harness.Options{Memory: true, CPUs: b.cores, Flags: cert.Flags()})
	node.TLS = cert.Client
	node.Restart()
	targets := []target{{Server: node.Server, name: "Corral"}}
	for _, kind := range peerKinds() {
		// A peer has TLS on a port beside its plain one.
		addr := harness.FreeAddr(b)
		t := b.peer(kind, "--tls-port", harness.Port(addr), "--tls-cert-file", cert.File, "--tls-key-file", cert.KeyFile, "--tls-auth-clients", "no")
		t.Addr, t.TLS = addr, cert.Client
		targets = append(targets, t)
	}
	keys := usualKeyspace()
	keys.store(targets...)
	c := b.comparison()
	for _, depth := range []int{1, 64} {
		c.add("GET", pipelined(depth), doing(keys.uniform(keys.get), targets...)...)
		c.add("SET", pipelined(depth), doing(keys.uniform(keys.set), targets...)...)
	}
}
