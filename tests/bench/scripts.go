package main

// rateLimitScript is the usual fixed-window counter.
const rateLimitScript = `
local count = redis.call('INCR', KEYS[1])
if count == 1 then redis.call('EXPIRE', KEYS[1], ARGV[1]) end
return count`

// loopScript calls nothing, and so times the interpreter.
const loopScript = `
local sum = 0
for i = 1, 1000 do sum = sum + i end
return sum`

func benchScripts(b *bench) {
	b.pin()
	targets, keys := b.inMemory(), usualKeyspace()
	keys.store(targets...)
	counter, loop := loadScript(rateLimitScript, targets...), loadScript(loopScript, targets...)
	c, s := b.comparison(), pipelined(16)
	c.add("Get-or-lock", s, doing(keys.scriptedHit(loadScript(getOrLockScript, targets...)), targets...)...)
	c.add("Rate limit", s, doing(keys.uniform(func(i int) request {
		return request{[]any{"EVALSHA", counter, "1", "rate:" + key(i), ttl}, ":"}
	}), targets...)...)
	c.add("A loop of 1,000 turns", s, doing(keys.uniform(func(int) request {
		return request{[]any{"EVALSHA", loop, "0"}, ":500500\r\n"}
	}), targets...)...)
}
