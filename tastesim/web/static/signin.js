// A sign-in link carries its token after a #, which no server or log ever sees.
function signIn() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  const form = document.querySelector("#signin");
  if (!form) return;
  form.elements.token.value = token;
  form.submit();
}

addEventListener("hashchange", signIn);
signIn();
