// NestJS, from CommonJS, with the provider that the package's page gives. It prints what it has cached.
const { CACHE_MANAGER } = require("@nestjs/cache-manager");
const { Module } = require("@nestjs/common");
const { NestFactory } = require("@nestjs/core");
const { createCache, createKeyv } = require("corral-cache/cache-manager");

async function main() {
  class AppModule {}
  Module({
    providers: [{ provide: CACHE_MANAGER, useFactory: () => createCache({ stores: [createKeyv(process.env.CORRAL_URL)] }) }],
  })(AppModule);
  const app = await NestFactory.createApplicationContext(AppModule, { logger: false });
  /** @type {import("cache-manager").Cache} */
  const cache = app.get(CACHE_MANAGER);
  await cache.wrap("nest", () => "first", 60_000);
  console.log(await cache.wrap("nest", () => "second", 60_000));
  await app.close();
}

main();
