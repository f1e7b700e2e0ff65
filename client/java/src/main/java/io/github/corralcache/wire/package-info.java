/** Connections to Corral, made by the application's own driver with its own settings. Internal. */
package io.github.corralcache.wire;
