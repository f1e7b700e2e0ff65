package diagnose

import (
	"regexp"
	"strings"
)

// djangoKey starts with Django's KEY_PREFIX and a version.
var djangoKey = regexp.MustCompile(`^\w*:[0-9]+:`)

// packageFor names Corral's package for the library of the client that missed a key.
func packageFor(e Example) string {
	uses := func(names ...string) bool {
		for _, name := range names {
			if strings.Contains(strings.ToLower(e.Library), name) {
				return true
			}
		}
		return false
	}
	switch {
	case uses("django"), uses("-py") && djangoKey.MatchString(e.Key):
		return "Corral's Django backend (client/python)"
	case uses("-py"):
		return "Corral's Python package (client/python)"
	case uses("ioredis", "iovalkey", "node-redis"):
		return "Corral's Node package (client/node)"
	case uses("lettuce", "jedis", "redisson"):
		return "Corral's Spring Boot starter (client/java)"
	case uses("phpredis", "predis", "relay"):
		return "Corral's package for Laravel and Symfony (client/php)"
	case uses("redis-rb", "redis-client"):
		return "Corral's Rails store (client/ruby)"
	case uses("go-redis", "rueidis"):
		return "Corral's Go client (client)"
	}
	return "Corral's package for its framework (docs/client.md), or with GETORLOCK and FILL"
}

// usePackage is the step for what no guard can do.
func usePackage(e Example, why string) Step {
	return Step{Text: "Have the application read these keys with " + packageFor(e) + ". " + why}
}
