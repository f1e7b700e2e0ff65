package stampede

import (
	"slices"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

const maxGuardText = 1024 // a filter's name, a pattern or an ABSENTAS value

// A guardOption is one option of GUARD.SET.
type guardOption struct {
	name  string
	value string        // as the usage line shows it; "" if it takes none
	since rules.Version // the first rules that have it
	parse func(c *commands.Call, r *guards.Rule, arg []byte) error
	print func(r *guards.Rule) (value string, given bool)
}

// guardOptions drives the usage line, parsing and printing, in this order of options.
var guardOptions = []guardOption{
	{"FILTER", "filter", rules.V1,
		func(_ *commands.Call, r *guards.Rule, arg []byte) error {
			r.Filter = append([]byte{}, arg...)
			return nil
		},
		func(r *guards.Rule) (string, bool) { return commands.Quote(string(r.Filter)), r.Filter != nil }},
	{"MATCH", "regexp", rules.V1, parseMatch,
		func(r *guards.Rule) (string, bool) { return commands.Quote(r.Pattern), r.HasMatch() }},
	countOption("MAXLOADS", rules.V1, guards.MaxBudget, func(r *guards.Rule) *int { return &r.MaxLoads }),
	countOption("EACH", rules.V2, guards.MaxBudget, func(r *guards.Rule) *int { return &r.Each }),
	countOption("RATE", rules.V1, guards.MaxBudget, func(r *guards.Rule) *int { return &r.Rate }),
	countOption("BREAKER", rules.V1, guards.MaxBreaker, func(r *guards.Rule) *int { return &r.Breaker }),
	{"STALE", "duration|FOREVER", rules.V1,
		func(_ *commands.Call, r *guards.Rule, arg []byte) error { return parseStale(&r.Aging, arg) }, printStale},
	{"JITTER", "duration|N%", rules.V1,
		func(_ *commands.Call, r *guards.Rule, arg []byte) error { return parseJitter(&r.Aging, arg) }, printJitter},
	{"AUTO", "", rules.V1,
		func(_ *commands.Call, r *guards.Rule, _ []byte) error {
			r.Auto = true
			return nil
		},
		func(r *guards.Rule) (string, bool) { return "", r.Auto }},
	{"HOLD", "duration", rules.V2,
		func(_ *commands.Call, r *guards.Rule, arg []byte) (err error) {
			r.Hold, err = holdArg.parse(arg)
			return err
		},
		func(r *guards.Rule) (string, bool) { return formatDuration(r.Hold), r.Hold != 0 }},
	{"ABSENTAS", "value", rules.V1,
		func(_ *commands.Call, r *guards.Rule, arg []byte) error {
			r.HasAbsentAs, r.AbsentAs = true, string(arg)
			return nil
		},
		func(r *guards.Rule) (string, bool) { return commands.Quote(r.AbsentAs), r.HasAbsentAs }},
	{"EVICT", "FIRST|NEVER", rules.V2, parseEvict,
		func(r *guards.Rule) (string, bool) {
			return preferenceNames[r.Evict], r.Evict != cachestore.NoPreference
		}},
}

// with returns the option's name, and the value if it takes one.
func (o *guardOption) with(value string) string { return strings.TrimSpace(o.name + " " + value) }

// guardUsage lists the options that these rules have. A script can store an error's text, so
// that must not change under old rules.
func guardUsage(version rules.Version) string {
	var usage strings.Builder
	for _, option := range guardOptions {
		if option.since <= version {
			usage.WriteString(" [" + option.with(option.value) + "]")
		}
	}
	return usage.String()
}

func parseRule(c *commands.Call) (r guards.Rule, err error) {
	err = parsePrefix(c, &r)
	for args := commands.Options(c.Args[2:]); len(args) > 0 && err == nil; {
		err = parseGuardOption(c, &r, &args)
	}
	if err == nil && r.Each != 0 && !r.HasStars() {
		return r, commands.Error("ERR EACH caps the loads for each value of the prefix's *, as in tenant:*:, and this prefix has none; use MAXLOADS")
	}
	if err == nil && r.Hold != 0 && !r.Auto {
		return r, commands.Error("ERR HOLD is how long AUTO holds a miss back, so add AUTO")
	}
	return r, err
}

func parsePrefix(c *commands.Call, r *guards.Rule) error {
	r.Prefix = string(c.Args[1])
	switch {
	case strings.HasSuffix(r.Prefix, "*"):
		return commands.Errorf("ERR a prefix is not a pattern: write %.200q without the *", r.Prefix)
	case len(r.Prefix) > guards.MaxPrefix:
		return commands.Errorf("ERR a prefix of %d bytes is over the limit of %d", len(r.Prefix), guards.MaxPrefix)
	case c.DB.Rules() < rules.V2:
		r.KeepStarsLiteral()
		return nil
	}
	if err := guards.CheckStars(r.Prefix); err != nil {
		return commands.Errorf("ERR %v", err)
	}
	return nil
}

func parseGuardOption(c *commands.Call, r *guards.Rule, args *commands.Options) error {
	name := args.Next()
	if len(*args) > 0 && len((*args)[0]) > maxGuardText {
		return commands.Errorf("ERR %.20s of %d bytes is over the limit of %d", name, len((*args)[0]), maxGuardText)
	}
	i := slices.IndexFunc(guardOptions, func(o guardOption) bool { return commands.Is(name, strings.ToLower(o.name)) })
	if i < 0 || guardOptions[i].value != "" && len(*args) == 0 {
		return commands.Error(strings.Replace(c.ErrUsage().Error(), guardUsage(rules.Latest), guardUsage(c.DB.Rules()), 1))
	}
	option := &guardOptions[i]
	if err := c.Require(option.since, option.name); err != nil {
		return err
	}
	if option.value == "" {
		return option.parse(c, r, nil)
	}
	return option.parse(c, r, args.Next())
}

// GuardCommand returns the GUARD.SET that makes a rule, ready for redis-cli.
func GuardCommand(r *guards.Rule) string {
	words := []string{"GUARD.SET", commands.Quote(r.Prefix)}
	for _, option := range guardOptions {
		if value, given := option.print(r); given {
			words = append(words, option.with(value))
		}
	}
	return strings.Join(words, " ")
}

// countOption makes an option whose value is a number from 1 to limit.
func countOption(name string, since rules.Version, limit int64, field func(*guards.Rule) *int) guardOption {
	return guardOption{name, "n", since,
		func(_ *commands.Call, r *guards.Rule, arg []byte) error {
			n, err := commands.ParseInt(arg)
			if err != nil || n < 1 || n > limit {
				return commands.Errorf("ERR %s %.40q is not a whole number from 1 to %d", name, arg, limit)
			}
			*field(r) = int(n)
			return nil
		},
		func(r *guards.Rule) (string, bool) { return strconv.Itoa(*field(r)), *field(r) != 0 }}
}

func parseMatch(c *commands.Call, r *guards.Rule, pattern []byte) error {
	steps, err := r.SetMatch(string(pattern), c.DB.Rules())
	c.Worked(steps)
	if err != nil {
		return commands.Errorf("ERR MATCH: %v", err)
	}
	return nil
}

func printStale(r *guards.Rule) (string, bool) {
	if r.Stale == loads.Forever {
		return "FOREVER", true
	}
	return formatDuration(r.Stale), r.HasStale
}

func printJitter(r *guards.Rule) (string, bool) {
	if r.JitterPPM != 0 {
		return strconv.FormatFloat(float64(r.JitterPPM)/1e4, 'f', -1, 64) + "%", true
	}
	return formatDuration(r.Jitter), r.HasJitter
}

var preferenceNames = [...]string{cachestore.EvictFirst: "FIRST", cachestore.EvictNever: "NEVER"}

func parseEvict(_ *commands.Call, r *guards.Rule, arg []byte) error {
	switch {
	case commands.Is(arg, "first"):
		r.Evict = cachestore.EvictFirst
	case commands.Is(arg, "never"):
		r.Evict = cachestore.EvictNever
	default:
		return commands.Errorf("ERR EVICT %.40q is neither FIRST nor NEVER", arg)
	}
	return nil
}
