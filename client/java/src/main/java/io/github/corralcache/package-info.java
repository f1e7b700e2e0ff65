/** Protects Spring's cache annotations with Corral. {@link io.github.corralcache.Corral} has what they cannot say. */
package io.github.corralcache;
