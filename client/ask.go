package client

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// GETORLOCK's statuses, and two for when it gave none.
const (
	hit         = "HIT"
	stale       = "STALE"
	refresh     = "REFRESH"
	load        = "LOAD"
	retry       = "RETRY"
	absent      = "ABSENT"
	failed      = "failed"      // the caller gets the error
	unreachable = "unreachable" // the caller goes to the origin by itself
)

// An answer is GETORLOCK's reply for one key.
type answer struct {
	status, token string
	result
}

// A question is one call's GETORLOCK, for any number of keys. They all have one ID,
// so they take one place in a guard's budget. The ID also makes a question that is
// sent again get the same tokens, instead of waiting for its own locks.
type question struct {
	request
	id      string
	nesting []any // the options of a fetch inside a loader
}

func (s *server) newQuestion(req request) question {
	q := question{request: req, id: s.name + strconv.FormatUint(s.calls.Add(1), 36)}
	if req.nested() {
		q.nesting = append(req.outer.load.inside(s), "WITHTAGS")
	}
	return q
}

func (s *server) getOrLock(q question, key string) []any {
	args := append(make([]any, 0, 12), "GETORLOCK", key, "LOCK", s.lock, "ID", q.id)
	if q.fresh {
		args = append(args, "FRESH")
	}
	return append(args, q.nesting...)
}

// ask sends GETORLOCK for each key, without waiting.
func (s *server) ask(req request, keys ...string) []answer {
	if req.uncached {
		return noAnswers(len(keys))
	}
	report, err := s.breaker.Allow()
	if err != nil {
		return noAnswers(len(keys))
	}
	answers := make([]answer, len(keys))
	for i, reply := range s.sendQuestion(s.newQuestion(req), keys) {
		answers[i] = parseAnswer(keys[i], reply)
		if isUnreachable(reply.Err()) {
			err = reply.Err()
		}
	}
	report(err)
	return answers
}

func noAnswers(n int) []answer { return slices.Repeat([]answer{{status: unreachable}}, n) }

// sendQuestion returns a reply for each key.
//
// A cluster that is still on rules 1 has neither tags nor INSIDE, and is asked again
// without them. That is not remembered, as its upgrade may end at any moment.
func (s *server) sendQuestion(q question, keys []string) []*redis.Cmd {
	replies := s.send(q.ctx, len(keys), func(i int) []any { return s.getOrLock(q, keys[i]) })
	if q.nesting != nil && slices.ContainsFunc(replies, isTooNew) {
		q.nesting = nil
		return s.sendQuestion(q, keys)
	}
	return replies
}

// isTooNew reports whether the server, or the rules that it is on, lack a command or an option.
func isTooNew(cmd *redis.Cmd) bool {
	return cmd.Err() != nil && slices.ContainsFunc([]string{"unknown command", "syntax error", "needs rules"},
		func(text string) bool { return strings.Contains(cmd.Err().Error(), text) })
}

// park waits at the server for another process's load. It is only a quicker
// kind of pause, so when its pool is full or broken it just says RETRY.
func (s *server) park(req request, key string) answer {
	if !s.parked.tryTake() {
		return answer{status: retry}
	}
	q := s.newQuestion(req)
	cmd := s.waits.Do(req.ctx, append(s.getOrLock(q, key), "WAIT", millis(parkTime))...)
	s.parked.release()
	if cmd.Err() != nil {
		return answer{status: retry}
	}
	return parseAnswer(key, cmd)
}

func parseAnswer(key string, cmd *redis.Cmd) answer {
	reply, err := cmd.Slice()
	switch {
	case err == nil && len(reply) >= 3:
		var a answer
		a.status, _ = reply[0].(string)
		a.value, _ = reply[1].(string)
		a.token, _ = reply[2].(string)
		for _, tag := range reply[3:] {
			a.tags = append(a.tags, fmt.Sprint(tag))
		}
		if a.status == absent {
			a.err = ErrNotFound
		}
		if slices.Contains([]string{hit, stale, refresh, load, retry, absent}, a.status) {
			return a
		}
		err = fmt.Errorf("unknown status %q", a.status)
	case err == nil:
		err = fmt.Errorf("a reply of %d elements", len(reply))
	case isUnreachable(err), redis.HasErrorPrefix(err, "OOM"):
		return answer{status: unreachable}
	case redis.HasErrorPrefix(err, "OVERLOADED"):
		return answer{status: retry}
	case redis.HasErrorPrefix(err, "ORIGINDOWN"):
		return failure(fmt.Errorf("%w:%s", ErrOriginDown, strings.TrimPrefix(err.Error(), "ORIGINDOWN")))
	}
	return failure(fmt.Errorf("corral: GETORLOCK %q: %w", key, err))
}

func failure(err error) answer { return answer{status: failed, result: result{err: err}} }
