package server

// watchCluster passes changes of leader and quorum on to the clients that need them.
func (s *Server) watchCluster() {
	for hadQuorum := false; ; {
		changed := s.backend.Changed()
		status := s.backend.Status()
		if hadQuorum && !status.Quorum {
			s.data.hangUp()
		}
		hadQuorum = status.Quorum
		s.belongs.Store(status.Withheld == nil)
		select {
		case <-changed:
		case <-s.life.Done():
			return
		}
	}
}
