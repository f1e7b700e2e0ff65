package commands

// PackOption makes a Write that sets one of the cluster's options. It has no reply.
func (s *Session) PackOption(name, value string) Write {
	s.begin(optionPayload)
	s.payload.putBytes([]byte(name))
	s.payload.putBytes([]byte(value))
	return s.finish(nil)
}

// Option returns what PackOption last set, or "".
func (l Lookout) Option(name string) string { return l.m.store.Option(name) }
