<?php

// The front controller of a Symfony application. REDIS_CLIENT is phpredis or predis.

declare(strict_types=1);

use App\SymfonyKernel;
use Symfony\Component\ErrorHandler\ErrorHandler;
use Symfony\Component\HttpFoundation\Request;

require 'Symfony/Bundle/FrameworkBundle/autoload.php';
require 'Predis/autoload.php';
require __DIR__ . '/vendor/autoload.php';

ErrorHandler::register();
$kernel = new SymfonyKernel('prod', false);
if (PHP_SAPI === 'cli') {
    $kernel->boot(); // This compiles the container, as a deployment does.
    exit;
}
$request = Request::createFromGlobals();
$kernel->setEnvironment(json_decode($request->getContent(), true));
$response = $kernel->handle($request)->send();
flush();
$kernel->terminate($request, $response);
