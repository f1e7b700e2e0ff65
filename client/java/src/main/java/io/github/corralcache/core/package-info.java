/** The loop of asking, waiting, loading and filling, and what stands in for it while Corral is unreachable. Internal. */
package io.github.corralcache.core;
