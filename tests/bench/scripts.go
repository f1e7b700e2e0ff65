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

// tablesScript is more like real Lua than the loop, which takes a fast path.
const tablesScript = `
local function area(box) return box.width * box.height end
local boxes, sum = {}, 0
for i = 1, 100 do boxes[i] = {width = i, height = 2} end
for _, box in ipairs(boxes) do
	if box.width % 2 == 0 then sum = sum + area(box) end
end
return sum`

func benchScripts(b *bench) {
	b.pin()
	targets, keys := b.inMemory(), usualKeyspace()
	keys.store(targets...)
	counter := loadScript(rateLimitScript, targets...)
	c, s := b.comparison(), pipelined(16)
	c.add("Get-or-lock", s, doing(keys.scriptedHit(loadScript(getOrLockScript, targets...)), targets...)...)
	c.add("Rate limit", s, doing(keys.uniform(func(i int) request {
		return request{[]any{"EVALSHA", counter, "1", "rate:" + key(i), ttl}, ":"}
	}), targets...)...)
	compute := func(name, script, want string) {
		digest := loadScript(script, targets...)
		c.add(name, s, doing(keys.uniform(func(int) request { return request{[]any{"EVALSHA", digest, "0"}, want} }), targets...)...)
	}
	compute("A loop of 1,000 turns", loopScript, ":500500\r\n")
	compute("100 tables and 50 calls", tablesScript, ":5100\r\n")
}
