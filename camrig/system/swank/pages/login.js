import { byId, call, notify } from "./common.js";

document.querySelector("form").onsubmit = async (event) => {
  event.preventDefault();
  try {
    const login = await call("login", "POST", byId("key").value);
    if (location.pathname === "/operator" && !login.operator) notify("That is a spotter's key.");
    else location.reload();
  } catch (error) {
    notify(error.message);
  }
};
