import asyncio

from treecoder.service.first_use import FirstUse


def test_only_the_profile_that_is_loading_waits():
    async def scene():
        first_use, loaded, entered = FirstUse("inpatient"), asyncio.Event(), []

        async def ask(profile):
            async with first_use(profile):
                entered.append(profile)
                await loaded.wait()

        asked = asyncio.gather(*map(ask, ["mentions", "mentions", None, None, "inpatient", "inpatient", "mentions"]))
        await asyncio.sleep(0)
        assert entered == ["mentions", None, None, "inpatient", "inpatient"]
        loaded.set()
        await asked
        assert entered.count("mentions") == 3

    asyncio.run(scene())
