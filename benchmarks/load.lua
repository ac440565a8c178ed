-- Sends the requests in a file in turn, and counts the verdicts in the answers.
-- A line is a body to post, or a method, a path and a body. In a body, @N@ becomes a new serial
-- number and @T@ the time.
-- Arguments: the file, and the mean requests a second, or 0 for as many as are answered.

local ffi = require("ffi")
ffi.cdef("struct timeval { long seconds, micro; }; int gettimeofday(struct timeval *, void *);")

-- Each run starts at another number, so that its patches change something too.
local lines, serial, clock = {}, 2 ^ 25 + os.time() % 10000 * 1000, ffi.new("struct timeval")
refused, admitted = 0, 0

local function milliseconds()
  ffi.C.gettimeofday(clock, nil)
  return tonumber(clock.seconds) * 1e3 + tonumber(clock.micro) / 1e3
end

function init(args)
  for line in io.lines(args[1]) do lines[#lines + 1] = line end
  wrk.headers["Content-Type"] = wrk.headers["Content-Type"] or "application/json"
  local rate, due = tonumber(args[2]), nil
  if rate > 0 then
    -- Random arrivals on one schedule for all connections, so slow answers don't lower the rate.
    delay = function()
      local now = milliseconds()
      due = (due or now) - math.log(1 - math.random()) * 1000 / rate
      return math.max(math.floor(due - now + 0.5), 0)
    end
  end
end

function request()
  serial = serial + 1
  local values = { N = serial, T = os.date("!%Y-%m-%dT%H:%M:%SZ") }
  local line = lines[serial % #lines + 1]:gsub("@(%u)@", values)
  local method, path, body = line:match("^(%u+) (%S+) (.*)")
  return wrk.format(method or "POST", path, nil, body or line)
end

function response(status, headers, body)
  if body:find('"allowed":false', 1, true) then refused = refused + 1 end
  if body:find('"allowed":true', 1, true) then admitted = admitted + 1 end
end

local threads = {}
function setup(thread) threads[#threads + 1] = thread end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '{"seconds":%f,"p99_ms":%f,"requests":%d,"refused":%d,"admitted":%d,"errors":%d}\n',
    summary.duration / 1e6, latency:percentile(99) / 1000, summary.requests,
    threads[1]:get("refused"), threads[1]:get("admitted"),
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
