<?php

declare(strict_types=1);

namespace Corral\Connection;

use Corral\Exception\Refused;
use Predis\Client;
use Predis\Command\RawCommand;
use Predis\Connection\NodeConnectionInterface;
use Predis\Response\ErrorInterface;

/** @internal */
final class PredisWire extends Wire
{
    private readonly NodeConnectionInterface $connection;

    public function __construct(Client $client, object $owner)
    {
        parent::__construct((string) $client->getOptions()->prefix?->getPrefix(), $owner);
        $connection = $client->getConnection();
        if (!$connection instanceof NodeConnectionInterface) {
            throw new \InvalidArgumentException('Corral takes one address or Sentinels, and no cluster or replicas.');
        }
        $this->connection = $connection;
        @$connection->connect();
    }

    public function send(#[\SensitiveParameter] array $command): mixed
    {
        $reply = $this->connection->executeCommand(RawCommand::create(...$command));
        return $reply instanceof ErrorInterface ? throw self::classify($reply->getMessage()) : $reply;
    }

    public function close(): void
    {
        $this->connection->disconnect();
    }

    protected function pipeline(array $commands): array
    {
        $requests = [];
        foreach ($commands as $command) {
            $requests[] = $request = RawCommand::create(...$command);
            $this->connection->writeRequest($request);
        }
        $replies = [];
        foreach ($requests as $request) {
            $reply = $this->connection->readResponse($request);
            if ($reply instanceof ErrorInterface) {
                $error = self::classify($reply->getMessage());
                $reply = $error instanceof Refused ? $error : throw $error;
            }
            $replies[] = $reply;
        }
        return $replies;
    }
}
