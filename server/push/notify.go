package push

import (
	"errors"
	"fmt"
	"strings"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
)

const (
	// NotifyOption is replicated, so that a subscriber can move to any node.
	NotifyOption = "notify-keyspace-events"
	// eventClasses are those that the letter A stands for.
	eventClasses = "g$lshzxetd"
)

// NormalizeEvents returns the letters of NotifyOption as CONFIG GET shows them.
func NormalizeEvents(letters string) (string, error) {
	letters = strings.ReplaceAll(letters, "A", eventClasses)
	if strings.ContainsAny(letters, "mn") {
		return "", errors.New("the classes m (key misses) and n (new keys) are not supported")
	}
	if strings.Trim(letters, eventClasses+"KE") != "" {
		return "", commands.Error("Invalid event class character. Use 'Ag$lshzxeKEtmdn'.")
	}
	ordered := strings.Map(func(letter rune) rune {
		if strings.ContainsRune(letters, letter) {
			return letter
		}
		return -1
	}, eventClasses+"KE")
	return strings.Replace(ordered, eventClasses, "A", 1), nil
}

// Changed publishes the messages among changes, and the notifications of the rest.
func (h *Hub) Changed(changes []cachestore.Change, keys *cachestore.Txn) {
	if h.size.Load() == 0 {
		return
	}
	letters := keys.Store().Option(NotifyOption)
	for _, change := range changes {
		switch {
		case h.overEffort():
			h.dropSubscribers()
			return
		case change.Event == cachestore.PublishEvent:
			h.publish(channels, change.Key, change.Message, nil)
		case change.Event == cachestore.ShardPublishEvent:
			h.publish(shardChannels, change.Key, change.Message, nil)
		case letters != "":
			h.notify(change, letters)
		}
	}
}

func (h *Hub) notify(change cachestore.Change, letters string) {
	if class := change.Class(); class == "" || !strings.ContainsAny(letters, class+"A") {
		return
	}
	key := change.Key
	if key == nil {
		key = []byte{} // the empty key is a key too
	}
	if strings.Contains(letters, "K") {
		h.publish(channels, fmt.Appendf(nil, "__keyspace@%d__:%s", change.DB, change.Key), []byte(change.Event), key)
	}
	if strings.Contains(letters, "E") {
		h.publish(channels, fmt.Appendf(nil, "__keyevent@%d__:%s", change.DB, change.Event), change.Key, key)
	}
}
