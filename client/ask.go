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
	id     string
	inside []any
}

func (s *server) newQuestion(req request) question {
	return question{req, s.name + strconv.FormatUint(s.calls.Add(1), 36), req.outer.load.inside(s)}
}

func (s *server) getOrLock(q question, key string) []any {
	args := append(make([]any, 0, 12), "GETORLOCK", key, "LOCK", s.lock, "ID", q.id)
	if q.fresh {
		args = append(args, "FRESH")
	}
	return append(args, q.inside...)
}

// ask sends GETORLOCK for each key, without waiting.
func (s *server) ask(req request, keys ...string) []answer {
	return s.put(s.newQuestion(req), keys...)
}

func (s *server) put(q question, keys ...string) []answer {
	answers := make([]answer, len(keys))
	report, err := s.breaker.Allow()
	if err != nil {
		for i := range answers {
			answers[i].status = unreachable
		}
		return answers
	}
	replies, tagLists := s.sendQuestion(q, keys)
	for i, reply := range replies {
		answers[i] = parseAnswer(keys[i], reply)
		if tagLists != nil {
			answers[i].basis = parseTags(tagLists[i])
		}
		if isUnreachable(reply.Err()) {
			err = reply.Err()
		}
	}
	report(err)
	return answers
}

// sendQuestion returns a reply for each key. Inside a loader it also reads their tags, in
// the same transaction: a moment later the value may be gone, and its tags with it.
//
// A cluster that is still on rules 1 has neither tags nor INSIDE, and is asked again
// without them. That is not remembered, as its upgrade may end at any moment.
func (s *server) sendQuestion(q question, keys []string) (replies, tagLists []*redis.Cmd) {
	if q.nested() {
		for _, key := range keys {
			replies = append(replies, redis.NewCmd(q.ctx, s.getOrLock(q, key)...))
			tagLists = append(tagLists, redis.NewCmd(q.ctx, "TAG.LIST", key))
		}
		s.sendPairs(q.ctx, replies, tagLists)
		if !slices.ContainsFunc(tagLists, isTooNew) {
			return replies, tagLists
		}
		q.inside = nil
	}
	return s.send(q.ctx, len(keys), func(i int) []any { return s.getOrLock(q, keys[i]) }), nil
}

// isTooNew reports whether the server, or the rules that it is on, lack a command.
func isTooNew(cmd *redis.Cmd) bool {
	err := cmd.Err()
	return err != nil && (redis.HasErrorPrefix(err, "unknown command") || strings.Contains(err.Error(), "needs rules"))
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
	a := parseAnswer(key, cmd)
	if req.nested() && a.status != retry && a.status != load {
		return s.put(q, key)[0] // a transaction cannot wait, so this answer came without its tags
	}
	return a
}

func parseAnswer(key string, cmd *redis.Cmd) answer {
	reply, err := cmd.Slice()
	switch {
	case err == nil && len(reply) == 3:
		var a answer
		a.status, _ = reply[0].(string)
		a.value, _ = reply[1].(string)
		a.token, _ = reply[2].(string)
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

// parseTags reads the reply of TAG.LIST. Without it, nothing could invalidate what
// is made from the value.
func parseTags(cmd *redis.Cmd) basis {
	tags, err := cmd.StringSlice()
	return basis{tags: tags, unproven: err != nil}
}
