<?php

// The front controller of a Laravel application. REDIS_CLIENT is phpredis or predis.

declare(strict_types=1);

use App\LaravelCache;
use Illuminate\Config\Repository as Config;
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Foundation\Application;
use Illuminate\Foundation\Bootstrap;
use Illuminate\Foundation\Exceptions\Handler;
use Illuminate\Foundation\Http\Kernel;
use Illuminate\Http\Request;

require 'Illuminate/autoload.php';
require 'Predis/autoload.php';
require __DIR__ . '/vendor/autoload.php';

$app = new Application(__DIR__);
$app->instance('env', 'production');
$app->singleton(ExceptionHandler::class, Handler::class);
$app->instance('config', new Config([
    // Corral's provider is not listed. Laravel finds it among Composer's packages.
    'app' => ['providers' => [
        Illuminate\Cache\CacheServiceProvider::class,
        Illuminate\Redis\RedisServiceProvider::class,
    ]],
    'logging' => ['default' => 'errorlog', 'channels' => ['errorlog' => ['driver' => 'errorlog']]],
]));
$request = Request::capture();
$app->instance('request', $request);
$app->bootstrapWith([
    Bootstrap\HandleExceptions::class,
    Bootstrap\RegisterFacades::class,
    Bootstrap\RegisterProviders::class,
    Bootstrap\BootProviders::class,
]);
$app['router']->post('/', function () use ($request): Symfony\Component\HttpFoundation\Response {
    $call = json_decode($request->getContent(), true);
    return (new LaravelCache($call))->respond($call);
});

$kernel = new Kernel($app, $app['router']);
$response = $kernel->handle($request)->send();
flush();
$kernel->terminate($request, $response);
