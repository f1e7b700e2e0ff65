<?php

declare(strict_types=1);

namespace App;

/** Checks of what is particular to a framework. They run inside its application. */
abstract class Traps
{
    protected int $loads = 0;

    /** @return array<string, string> "ok" or the fault, for each method whose name begins with "test" */
    public function runAll(): array
    {
        $outcomes = [];
        foreach (preg_grep('/^test/', get_class_methods($this)) as $name) {
            $this->loads = 0;
            try {
                $this->$name();
                $outcomes[$name] = 'ok';
            } catch (\Throwable $error) {
                $outcomes[$name] = (string) $error;
            }
        }
        return $outcomes;
    }

    /** Returns a loader that gives $value, and counts its calls. */
    protected function gives(mixed $value): \Closure
    {
        return function () use ($value): mixed {
            $this->loads++;
            return $value;
        };
    }

    /** @return list<mixed> values that are easily taken for a miss, or changed on the way */
    protected static function awkwardValues(): array
    {
        return ['', '0', 0, 7, 1.5, INF, false, true, [], "\xff\0", 'b:0;', ['a' => [null]], new \ArrayObject([1])];
    }

    protected static function expect(mixed $wanted, mixed $got): void
    {
        if (serialize($wanted) !== serialize($got)) {
            throw new \AssertionError(sprintf('wanted %s, got %s', var_export($wanted, true), var_export($got, true)));
        }
    }

    /** @param class-string $class */
    protected static function expectThrow(string $class, \Closure $work): void
    {
        try {
            $work();
        } catch (\Throwable $error) {
            self::expect($class, $error::class);
            return;
        }
        throw new \AssertionError("wanted $class");
    }
}
