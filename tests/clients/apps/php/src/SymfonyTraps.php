<?php

declare(strict_types=1);

namespace App;

use Corral\Symfony\CorralAdapter;
use Psr\Container\ContainerInterface;
use Symfony\Component\Cache\Adapter\RedisAdapter;
use Symfony\Component\Cache\Adapter\TagAwareAdapter;
use Symfony\Contracts\Cache\ItemInterface;

final class SymfonyTraps extends Traps
{
    private readonly CorralAdapter $corral;
    private readonly RedisAdapter $redis;

    public function __construct(private readonly ContainerInterface $container)
    {
        $this->corral = $container->get('cache.app');
        $this->redis = $container->get('pool.old_app');
    }

    protected function testBothPoolsReadEachOthersValues(): void
    {
        $values = [...self::awkwardValues(), null];
        foreach ($values as $i => $value) {
            foreach (['forever' => null, 'minute' => 60] as $name => $ttl) {
                $load = fn (ItemInterface $item): mixed => $this->gives($value)($item->expiresAfter($ttl));
                $this->corral->get("ours$name$i", $load);
                $this->redis->get("theirs$name$i", $load);
                self::expect($value, $this->redis->get("ours$name$i", $load));
                self::expect($value, $this->corral->get("ours$name$i", $load));
                self::expect($value, $this->corral->getItem("ours$name$i")->get());
                self::expect($value, $this->corral->get("theirs$name$i", $load));
            }
        }
        self::expect(4 * count($values), $this->loads);
    }

    protected function testTheBundlesTagAwarePoolsAreCorrals(): void
    {
        self::expect(true, $this->container->get('pool.taggable_app') === $this->corral);
        self::expect(CorralAdapter::class, $this->container->get('pool.tagged')::class);
    }

    protected function testInvalidationReachesEveryTaggedWrite(): void
    {
        $this->corral->save($this->corral->getItem('saved')->set('a')->tag('shoes')->expiresAfter(60));
        $this->corral->saveDeferred($this->corral->getItem('deferred')->set('b')->tag(['shoes', 'sale']));
        self::expect('b', $this->corral->get('deferred', $this->gives('loaded'), null, $metadata));
        self::expect(['tags' => ['shoes' => 'shoes', 'sale' => 'sale']], $metadata);
        $this->corral->get('loaded', fn (ItemInterface $item): string => $this->gives('c')($item->tag('shoes')));
        $this->corral->get('forced', fn (ItemInterface $item): string => $this->gives('d')($item->tag('shoes')), INF);
        $this->corral->save($this->corral->getItem('plain')->set('e'));
        $keys = ['saved', 'deferred', 'loaded', 'forced', 'plain'];
        $read = fn (): array => array_map(fn (string $key): mixed => $this->corral->getItem($key)->get(), $keys);

        $this->container->get('pool.tagged')->invalidateTags(['shoes']);
        self::expect(['a', 'b', 'c', 'd', 'e'], $read());
        self::expect(true, $this->corral->invalidateTags(['shoes']));
        self::expect([null, null, null, null, 'e'], $read());
    }

    protected function testAPageCarriesTheTagsOfAPartThatThrew(): void
    {
        $part = function (ItemInterface $item): never {
            $item->tag('absent');
            throw new \DomainException();
        };
        $this->corral->get('catcher', function () use ($part): string {
            self::expectThrow(\DomainException::class, fn () => $this->corral->get('thrown', $part));
            return 'empty';
        });
        self::expect(true, $this->corral->hasItem('catcher'));
        $this->corral->invalidateTags(['absent']);
        self::expect(false, $this->corral->hasItem('catcher'));
    }

    protected function testTaggedEntriesStartColdBothWays(): void
    {
        $theirs = new TagAwareAdapter($this->redis);
        $tagged = fn (string $value) => fn (ItemInterface $item): string => $this->gives($value)($item->tag('cold'));
        $theirs->get('forth', $tagged('old'));
        $theirs->get('untagged', $this->gives('kept'));
        self::expect('new', $this->corral->get('forth', $tagged('new')));
        self::expect('new', $this->corral->getItem('forth')->get());
        self::expect('kept', $this->corral->get('untagged', $this->gives('lost')));

        $this->corral->get('back', $tagged('old'));
        self::expect(false, $this->redis->getItem('back')->isHit());
        self::expect('new', $theirs->get('back', $tagged('new')));
    }

    protected function testACallbackCanDeclineToSave(): void
    {
        $decline = function (ItemInterface $item, bool &$save): string {
            $save = false;
            return 'a';
        };
        $expire = fn (ItemInterface $item): string => $this->gives('b')($item->expiresAfter(-1));
        self::expect('a', $this->corral->get('unsaved', $decline));
        self::expect('b', $this->corral->get('unsaved', $expire));
        self::expect(false, $this->corral->hasItem('unsaved'));
    }

    protected function testAnInfiniteBetaReloads(): void
    {
        $this->corral->get('beta', $this->gives('old'));
        self::expect('new', $this->corral->get('beta', $this->gives('new'), INF));
        self::expect('new', $this->corral->get('beta', $this->gives('newer')));
    }

    protected function testACallbackMayGetItsOwnKey(): void
    {
        $outer = fn (): string => $this->corral->get('recursive', $this->gives('inner')) . ' outer';
        self::expect('inner outer', $this->corral->get('recursive', $outer));
        self::expect('inner outer', $this->corral->getItem('recursive')->get());
    }

    protected function testNumericKeysStayStrings(): void
    {
        self::expect([7 => 'a', 8 => null], $this->corral->getMany(['7', '8'], $this->gives([7 => 'a'])));
        self::expect('a', $this->corral->getItem('7')->get());
    }

    protected function testClearEmptiesOnlyItsOwnPool(): void
    {
        $other = $this->container->get('pool.tagged');
        $other->get('cleared', $this->gives('kept'));
        $this->corral->get('cleared', fn (ItemInterface $item): string => $this->gives('v')($item->tag('t')));
        self::expect(true, $this->corral->clear());
        self::expect([false, true], [$this->corral->hasItem('cleared'), $other->hasItem('cleared')]);
    }

    protected function testAPoolWithoutTheBundleCommitsWhenItEnds(): void
    {
        $pool = new CorralAdapter($_ENV['CACHE_DSN'], 'alone', 60);
        $pool->saveDeferred($pool->getItem('late')->set('v')->tag('t'));
        unset($pool);
        $item = (new CorralAdapter($_ENV['CACHE_DSN'], 'alone'))->getItem('late');
        self::expect(['v', true], [$item->get(), $item->getMetadata()['expiry'] <= time() + 61]);
    }
}
