<?php

// Composer runs this before the framework starts, so this shutdown function comes first. The
// framework's own may exit or run out of memory, and PHP then skips those that follow it.

declare(strict_types=1);

register_shutdown_function(static function (): void {
    if (class_exists(Corral\Unfinished::class, false)) {
        Corral\Unfinished::atShutdown();
    }
});
