// Whatever the server says goes into the page as text, never as markup.

export const byId = (id) => document.getElementById(id);
export const notify = (text) => (byId("notice").textContent = text);
export const clock = (seconds) => new Date(seconds * 1000).toLocaleString();
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export async function call(path, method = "POST", body = undefined) {
  const options = { method, body, signal: AbortSignal.timeout(10000) };
  const answer = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (answer.status === 401 && path !== "login") location.reload();
  if (!answer.ok) throw new Error(await answer.text());
  return answer.status === 204 ? null : answer.json();
}

export function picture(src, alt, region, loading = "eager") {
  const image = element("img", { loading, src, alt });
  const frame = element("span", { className: "picture" }, image);
  image.onload = () => frame.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
  if (region) {
    const [left, top, right, bottom] = region.map((share) => 100 * share);
    const mark = frame.appendChild(element("span", { className: "region" }));
    mark.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
  }
  return frame;
}

byId("logout")?.addEventListener("click", () => call("logout").then(() => location.reload()));
