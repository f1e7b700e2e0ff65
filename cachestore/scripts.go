package cachestore

import "github.com/corral-cache/corral/cachestore/object"

// Script returns the body of the script with this digest.
func (t *Txn) Script(digest []byte) ([]byte, bool) {
	var it Item
	ok := t.store.dbs[0].tables[scripts].Get(digest, &it, false)
	return it.Value, ok
}

// PutScript stores a script's body, for all databases.
func (t *Txn) PutScript(digest, body []byte) {
	t.store.dbs[0].tables[scripts].Put(digest, &Item{Kind: object.String, Value: body})
}

// FlushScripts forgets every script.
func (t *Txn) FlushScripts() { t.In(0).clear(scripts) }
