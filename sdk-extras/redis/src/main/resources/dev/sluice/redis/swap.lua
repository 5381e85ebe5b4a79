-- Swaps the bytes of a state if it is still the one that the caller saw. No quota arithmetic.
--
-- KEYS[1]  a hash of "state" and "stamp", which is unique to the write that left that state
-- KEYS[2]  the update whose turn is next, as "<when it began, in microseconds> <its stamp>"
-- ARGV     the stamp seen ("" for no state), this update's stamp, the microseconds it has taken,
--          and, to write, the new state and the milliseconds to keep it (0 for ever)
--
-- Returns {0, now} when done, {1, now, stamp, state} when the caller must compute again, and
-- {2, now} when an older update goes first.
local seen, mine, age, state, keep = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4], ARGV[5]
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local stamp = redis.call('HGET', KEYS[1], 'stamp') or ''
if stamp == mine then
  return {0, now} -- The client library sent this command twice.
end

-- Turns keep a slow process from losing every race. Safety rests on the stamp alone.
local began, owner = string.match(redis.call('GET', KEYS[2]) or '', '(%d+) (.+)')
if owner and owner ~= mine and tonumber(began) <= now - age then
  return {2, now}
end
if stamp ~= seen then
  redis.call('SET', KEYS[2], string.format('%.0f %s', now - age, mine), 'PX', 100)
  return {1, now, stamp, redis.call('HGET', KEYS[1], 'state') or ''}
end

if state then
  redis.call('HSET', KEYS[1], 'stamp', mine, 'state', state)
  if keep == '0' then
    redis.call('PERSIST', KEYS[1])
  else
    redis.call('PEXPIRE', KEYS[1], keep)
  end
end
if owner then
  redis.call('DEL', KEYS[2])
end
return {0, now}
