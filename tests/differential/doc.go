// Package differential sends the same random commands to Corral and to a real
// Redis 7.2, and compares the replies and what is left in the keyspace. Its
// tests need the external build tag.
package differential
